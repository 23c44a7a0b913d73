#pragma once

#include "process/core/core_process.hpp"
#include "report/builder.hpp"

namespace unspool::inspect {

/// Makes the report of a core file, and owns it. It is large (64 KiB). For one thread at a time.
class CoreReport {
 public:
  /// The symbolizer finds separate debug files, and is borrowed.
  CoreReport(symbolize::Symbolizer& symbolizer, const process::FileSources& sources,
             resolve::ValueLevel values)
      : core_(sources), debug_files_{symbolizer} {
    builder_.keep_values(values, &core_.memory());
  }

  /// Opens the core and walks its threads. To be called once. `program` is as in
  /// `CoreProcess::open`. The report lives as long as this.
  Result<const report::Report*> read(const char* path, const char* program = nullptr);

 private:
  Status walk_threads();
  void find_cause();
  void read_annotations();
  /// Whether the first thread's sp is in memory that it could write, and not in a guard.
  bool is_on_stack(const report::Thread& thread, const siginfo_t& info);

  void warn_of_unchecked_files();

  process::CoreProcess core_;
  symbolize::DebugFileFinder debug_files_;
  unwind::Unwinder unwinder_{core_, debug_files_};
  report::Builder builder_;
};

}  // namespace unspool::inspect
