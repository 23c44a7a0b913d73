#pragma once

#include "crash/clock.hpp"
#include "inspect/tracee.hpp"
#include "process/live/live_process.hpp"
#include "report/annotation_reader.hpp"
#include "report/builder.hpp"

namespace unspool::inspect {

/// Takes reports of a running process. It is large (80 KiB). For one thread at a time.
class Sampler {
 public:
  /// What its reports have besides the frames.
  struct Details {
    resolve::ValueLevel values = resolve::ValueLevel::none;
    /// What the threads wait for, the annotations and the command line.
    bool has_context = false;
    bool saves_stacks = false;
    /// For the keys that the process has not set. They are borrowed.
    report::Annotations annotations = {};
    /// Leaves out the threads that sleep, and leaves them alone. A report may then have none.
    bool only_running = false;
  };

  /// The symbolizer finds separate debug files, and is borrowed.
  Sampler(symbolize::Symbolizer& symbolizer, Details details)
      : details_(details), debug_files_{symbolizer} {}

  /// Chooses the process, and does all that can be done without touching it. `id` may be that of
  /// any thread.
  Status open(int id);

  /// Pauses the process, walks each thread and lets it go. The report is valid until the next call.
  /// `ErrorKind::not_found` means that the process has ended.
  Result<const report::Report*> snapshot();

  /// `snapshot` for a caller that traces every thread already. They are left stopped, for its next
  /// wait to find. `crash` is the fatal signal that `thread` has stopped to take, or null.
  Result<const report::Report*> snapshot_as_tracer(int thread, const siginfo_t* crash);

  /// Counts the times that the list of modules has been replaced.
  uint64_t module_changes() const { return module_changes_; }

 private:
  /// Our dealings with the thread that has the same index in the report.
  struct Member {
    enum class State : uint8_t { found, asked, stopped, settled, gone };

    Tracee tracee;
    State state = State::found;
    /// The thread's ID as its annotations know it; 0 if no thread has any.
    int inner_id = 0;
    /// Where it was last seen asleep.
    std::optional<process::SleepingCall> call;
    /// False if it is stopped already, or its registers are wanted.
    bool may_stay_asleep = false;
    /// Whether this sample or an earlier one has seen it in a call that a stop could end halfway.
    bool has_transferred = false;
    bool is_mostly_in_kernel = false;
    /// Whether a walk from `call` has fallen short.
    bool needs_registers = false;
    /// Whether it is left out for being asleep or stopped.
    bool is_idle = false;
  };

  /// A thread that had to be stopped in a call that does not survive it. While its stack stays
  /// the same, these registers spare it another stop.
  struct Sleeper {
    int id;
    arch::Registers registers;
    uint64_t trace_hash;
  };

  Result<int> find_living_thread();
  /// Lists the modules as `thread` sees them.
  Status list_modules(int thread);
  void open_all_tables();
  void read_runtimes();
  /// Must be called once the process has run.
  void forget_memory();
  Result<const report::Report*> try_snapshot();
  Status begin();
  Result<const report::Report*> finish();
  /// Adds the threads that are not members yet, and returns whether there were any.
  bool add_new_threads();
  void add_thread(int id);
  void warm_up();
  /// Whether a thread that sleeps in this call is walked without a stop.
  bool is_left_asleep(const process::SleepingCall& call);

  /// Each of these settles a thread that it can walk without a stop.
  void watch_transfers();
  void look_again(size_t index);
  void walk_asleep(size_t index);
  /// Walks a sleeping thread from what /proc shows of it, and returns whether the trace is whole.
  bool walk_from_call(const process::SleepingCall& call, report::Thread& thread);
  static uint64_t hash_of(unwind::Trace trace);

  void pause_and_walk();
  void stop_new_threads();
  /// Attaches to a thread, and returns whether it is ours.
  bool seize(size_t index);
  /// Notes which threads have stopped, and returns how many have yet to.
  size_t collect_stops(crash::Milliseconds deadline);
  void walk_stopped_threads();
  void walk_stopped(const Member& member, report::Thread& thread);
  void give_up_on(size_t index, char state);
  /// Whether the modules have changed under any of the traces since they were listed.
  bool are_modules_outdated();
  /// Lists the modules again if so, and returns whether it did.
  bool reload_if_outdated();

  Details details_;
  bool is_tracer_already_ = false;
  bool has_crashed_ = false;
  bool has_sampled_ = false;
  bool has_new_modules_ = false;
  /// Whether this sample has read what its values point to, and whether any has.
  bool has_recorded_ = false;
  bool has_read_values_ = false;
  uint64_t module_changes_ = 0;
  process::LiveProcess process_;
  process::Tasks& tasks_ = process_.tasks();
  symbolize::DebugFileFinder debug_files_;
  unwind::Unwinder unwinder_{process_, debug_files_};
  unwind::ReportTables& report_tables_ = *unwinder_.report_tables();

  report::AnnotationReader annotations_{process_};

  std::optional<report::Builder> builder_;
  PageVector<Member> members_;
  /// These are in order of ID.
  PageVector<Sleeper> sleepers_;
  PageVector<int> transferrers_;
  Status failure_;
};

}  // namespace unspool::inspect
