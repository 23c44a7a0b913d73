#pragma once

#include <memory>
#include <string>
#include <vector>

#include "report/report.hpp"
#include "symbolize/symbolizer.hpp"
#include "tools/problems.hpp"

namespace unspool::tools {

/// Where the user says that files are.
struct FilePlaces {
  std::vector<std::string> debug_folders;
  /// Put before the paths of another system's files.
  std::string sysroot;
  bool ignores_indexes = false;
};

/// Visits the path of each regular file at any depth. Warns if that ends early.
void for_each_file_under(const std::string& folder, const Warn& warn,
                         FunctionRef<void(const std::string&)> visit);

/// A symbolizer that also finds files by build ID under any name anywhere in the debug folders,
/// then on the servers in DEBUGINFOD_URLS, and warns once of each file that it refuses. An index's
/// name must end in `.gsym`. Thread-safe.
class DebugFiles {
 public:
  /// Throws `InputError` if a folder does not exist.
  DebugFiles(const FilePlaces& places, const Warn& warn, symbolize::IndexUse index_use,
             bool demangle = true);
  /// For a report with such values.
  DebugFiles(const FilePlaces& places, const Warn& warn, resolve::ValueLevel values)
      : DebugFiles(places, warn,
                   symbolize::index_use_in_report(values == resolve::ValueLevel::locals)) {}
  ~DebugFiles();

  symbolize::Symbolizer& symbolizer() { return *symbolizer_; }

  /// Expands a binary's debug information on all cores.
  static void preload(symbolize::Binary& binary);
  /// Expands the debug information of the report's modules that have frames, on all cores.
  void preload(const report::Report& report);
  /// The same for these modules, and if `has_values` also what values are read from.
  void preload(std::span<const process::Module* const> modules, bool has_values = false);

  /// Has a file found by its build ID as if it were in a debug folder. Call it before any look-up.
  void offer(const std::string& path);

  /// The path of the program or library itself, for its unwind tables; empty if not found.
  std::string find_executable(const elf::BuildId& build_id);

 private:
  class Finder;

  std::unique_ptr<Finder> finder_;
  std::unique_ptr<symbolize::Symbolizer> symbolizer_;
};

}  // namespace unspool::tools
