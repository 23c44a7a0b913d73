#pragma once

#include "process/module_set.hpp"
#include "report/trace_keeper.hpp"
#include "unwind/unwinder.hpp"
#include "unwind/walker.hpp"

// Everything here is for one thread at a time.

namespace unspool::inspect {

/// Owns the text and arrays of a report, all but its modules.
class ReportBuilder {
 public:
  /// Bounds the time that a core with many threads on one endless stack can take.
  static constexpr uint64_t max_steps = uint64_t{1} << 27;

  /// Replaces the thread's trace. Returns the stack from the last interrupted frame to the last.
  AddressRange walk(const unwind::Walker& walker, unwind::Frame frame, report::Thread& thread);

  /// Text that does not fit in memory comes back empty.
  std::string_view keep(std::string_view text) { return arena_.copy(text).value_or(""); }
  void warn(std::string_view text);

  /// Sets the cause of a thread that has been walked, and moves the thread to the front.
  report::Cause& set_cause(report::Thread& thread, const siginfo_t& info,
                           process::ModuleSet& modules, bool sp_is_readable);

  /// Adds the modules, with a warning for each whose file was needed and not found.
  const report::Report& finish(process::ModuleSet& modules);

  report::Report report;
  PageVector<report::Thread> threads;

 private:
  ScopedArena arena_;
  report::TraceKeeper traces_;
  report::Cause cause_;
  PageVector<std::string_view> warnings_;
  uint64_t steps_ = 0;
};

/// Whether the signal's default action is to dump core.
bool dumps_core(int signal);

}  // namespace unspool::inspect
