#pragma once

#include "process/recorded_memory.hpp"
#include "report/report.hpp"
#include "report/trace_keeper.hpp"
#include "report/values/register_keeper.hpp"
#include "report/values/stack_copier.hpp"
#include "report/waits/wait_finder.hpp"
#include "unwind/unwinder.hpp"

namespace unspool::report {

/// Puts a `Report` together, for a crash, a live process, a core or a saved file, and owns all of
/// it but the modules. When memory runs out, it leaves things out and stays valid. Signal-safe; for
/// one thread at a time.
class Builder {
 public:
  /// Bounds the time that a core with many threads on one endless stack can take.
  static constexpr uint64_t max_steps = uint64_t{1} << 27;

  /// Takes the room for a warning at once, in case there is none later.
  void reserve() { static_cast<void>(warnings_.reserve(1)); }
  /// A warning that needs no more than that room.
  void warn_without_copy(std::string_view lasting_text) {
    static_cast<void>(warnings_.push_back(lasting_text));
  }

  /// Takes the process's ID, name, architecture and modules, with a warning for each whose file was
  /// needed and not found, and the modules of generated code. It comes after the walks, which may
  /// give a module another file.
  void set_process(unwind::Unwinder& unwinder);
  /// Takes up to 4,096 bytes of it, and "..." as a last argument if there is more.
  void set_command_line(process::Process& process);
  /// The same facts, and the others that are not lists, to be set one by one.
  Report& facts() { return report_; }

  /// Its text must be static, or come from `keep`. False when out of memory.
  [[nodiscard]] bool add_thread(const Thread& thread) { return threads_.push_back(thread); }
  /// In the order to print them.
  PageVector<Thread>& threads() { return threads_; }

  /// Has the walks keep what values of this level are read from. `still_memory` is the process's if
  /// that stays as it is until the report has been printed. Without it the stacks are copied.
  void keep_values(resolve::ValueLevel level, process::Memory* still_memory);
  /// After that: has them copied in any case, and saved with the report.
  void save_stacks() { report_.saves_stacks = true; }
  /// Leaves the copying to `copy_stacks`, so that it takes no time from the walks. That is slower
  /// where memory is fetched in bulk.
  void copy_stacks_later() { copies_later_ = true; }
  void copy_stacks(process::Process& process, RunGuarded run_guarded);
  /// After the walks, if what pointers point to is wanted of a process that is about to go on:
  /// reads all values, and keeps the memory that this takes.
  void record_pointed_to(process::Process& process, symbolize::Symbolizer& symbolizer,
                         RunGuarded run_guarded = run_unguarded);

  /// Replaces the thread's trace with that from `frame`.
  void walk(unwind::Unwinder& unwinder, const unwind::Frame& frame, Thread& thread,
            const WalkStart& start = {}, RunGuarded run_guarded = run_unguarded);
  /// To be told of each thread's system call, after its walk.
  WaitFinder& waits() { return waits_; }
  /// For a process that stands still, after the walks: looks for an interpreter, and if there is
  /// one, walks the threads again with its calls. A failure leaves a thread as it was.
  void add_interpreted_calls(unwind::Unwinder& unwinder, RunGuarded run_guarded = run_unguarded);
  /// Replaces the thread's trace with a copy of one that was walked earlier.
  Status set_trace(Thread& thread, unwind::Trace trace);

  /// What a signal says of a thread that has been walked from its registers. `site` needs only what
  /// the process and the thread do not tell.
  Cause describe_signal(process::Process& process, const Thread& thread, const siginfo_t& info,
                        FaultSite site);
  /// Marks the thread as crashed. Returns the report's copy of the cause, or null.
  Cause* set_cause(Thread& thread, const Cause& cause);
  /// Sets `Report::functions`, from at most 512 searches of the unwind tables.
  void find_functions(unwind::Unwinder& unwinder, const Thread& crashed);
  /// Adds the C library's message, if the cause is an abort.
  void add_abort_message(process::Process& process, const Thread& thread, Cause& cause);

  /// Text that does not fit in memory comes back empty.
  std::string_view keep(std::string_view text) { return arena_.copy(text).value_or(""); }
  Arena& arena() { return arena_; }
  process::InterpretedCalls& interpreted_calls() { return interpreted_; }
  void warn(std::string_view text);
  void warn(std::string_view subject, const Error& error);

  /// Valid until the builder is changed.
  const Report& report() {
    report_.threads = threads_.span();
    report_.warnings = warnings_.span();
    report_.interpreted = &interpreted_;
    return report_;
  }

 private:
  bool needs_copies() const {
    return report_.saves_stacks ||
           (report_.values != resolve::ValueLevel::none && !report_.is_memory_whole);
  }
  void copy_stack(process::Process& process, Thread& thread, RunGuarded run_guarded);
  /// `start` is null if the frames' registers are not wanted.
  void find_trace(unwind::Unwinder& unwinder, unwind::Frame frame, Thread& thread,
                  const WalkStart* start, RunGuarded run_guarded);
  void add_generated_modules(std::span<const process::Module> generated);
  void take_interpreted_rest(process::Interpreters& interpreters, bool is_whole, Thread& thread);
  void warn_of_missing_files(const process::ModuleSet& modules);

  Report report_;
  ScopedArena arena_;
  PageVector<Thread> threads_;
  PageVector<std::string_view> warnings_;
  /// The one that matters most needs no allocation.
  std::optional<Cause> first_cause_;
  TraceKeeper traces_;
  RegisterKeeper registers_;
  StackCopier stacks_;
  bool copies_later_ = false;
  process::RecordedMemory recorded_;
  WaitFinder waits_{arena_};
  process::InterpretedCalls interpreted_;
  uint64_t steps_ = 0;
};

/// Visits the symbols of the modules at the top of a trace, until `visit` returns false. That is
/// where a run-time library is that has ended the program, however it was linked. Signal-safe.
void for_each_runtime_symbol(process::ModuleSet& modules, unwind::Trace trace,
                             FunctionRef<bool(std::string_view name, AddressRange)> visit);

/// How many frames that takes in: enough to get past a terminate handler of the program's own.
inline constexpr size_t runtime_frames = 24;

}  // namespace unspool::report
