#pragma once

#include "crash/reporting/guard.hpp"
#include "crash/reporting/interrupted_waits.hpp"
#include "crash/reporting/roll_call.hpp"
#include "process/local/local_memory.hpp"
#include "process/local/this_process.hpp"
#include "report/builder.hpp"

namespace unspool::crash {

/// Makes the report of this process: its threads' traces, its modules and the cause of the crash.
/// The report is valid, if incomplete, whichever step is cut short. Signal-safe; for one thread at
/// a time.
class Snapshot {
 public:
  Snapshot(process::ThisProcess& process, symbolize::Symbolizer& symbolizer,
           const SleepingCalls& calls)
      : process_(process), calls_(calls), debug_files_{symbolizer} {}

  /// Comes before `take`. `stays_stopped` says that the threads do until the report is printed.
  void keep_values(resolve::ValueLevel level, bool stays_stopped, bool saves_stacks);
  /// After the walks: copies the stacks and what they point to, as far as those are needed later.
  void keep_memory(Guard& guard, Milliseconds deadline);

  /// After the walks, while the threads are stopped. It takes the command line too.
  void read_annotations(Guard& guard, Milliseconds deadline);

  /// Walks the calling thread, which `self` describes, and the members of the roll call.
  void take(Guard& guard, Milliseconds deadline, const StoppedThread& self,
            std::span<const RollCall::Member> others);

  /// Starts the calling thread's trace at a fault in the program's handler for its crash. The trace
  /// goes on through the crash, which stays the cause.
  void add_handler_fault(Guard& guard, Milliseconds deadline, const StoppedThread& fault);

  /// Looks for the reason if the calling thread has aborted, and for what the threads wait in. Only
  /// a report that is to be saved needs to know where its functions lie.
  void explain(Guard& guard, Milliseconds deadline, bool is_to_be_saved);

  void warn(std::string_view subject, const Error& error) { builder_.warn(subject, error); }

  const report::Report& report() { return builder_.report(); }

 private:
  void add_thread(Guard& guard, Milliseconds deadline, int id, const StoppedThread* answer);
  report::Cause describe_crash(const StoppedThread& answer, const report::Thread& thread);
  void walk(Guard& guard, Milliseconds deadline, const arch::Registers& registers,
            report::Thread& thread, const report::WalkStart& start);

  void list_modules_in_traces();

  process::ThisProcess& process_;
  const SleepingCalls& calls_;
  symbolize::DebugFileFinder debug_files_;
  unwind::Unwinder unwinder_{process_, debug_files_};
  /// Unlike the process's, it does not probe a page again, which the guard makes safe.
  process::LocalMemory still_memory_;
  report::Builder builder_;
  /// Null if the calling thread has not crashed.
  report::Cause* own_cause_ = nullptr;
  bool has_all_modules_ = false;
  bool lacks_threads_ = false;
};

}  // namespace unspool::crash
