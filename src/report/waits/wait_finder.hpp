#pragma once

#include "base/arena.hpp"
#include "base/page_vector.hpp"
#include "process/process.hpp"
#include "report/report.hpp"
#include "report/waits/futex_users.hpp"
#include "report/waits/owners.hpp"
#include "report/waits/system_calls.hpp"

namespace unspool::report {

/// Works out what the threads of a process wait in. It reads their locks while they stand still,
/// and leaves the rest for afterwards. Signal-safe; for one thread at a time.
class WaitFinder {
 public:
  explicit WaitFinder(Arena& arena) : arena_(arena) {}

  /// For a thread that has been stopped and walked. All such must have stood still since before
  /// the first of them was noted.
  void note_stopped(const unwind::Walker& walker, Thread& thread, const CallHints& hints);
  /// For one that has been walked while it slept.
  void note_sleeping(const unwind::Walker& walker, Thread& thread,
                     const process::SleepingCall& call);

  /// Finds the locks' owners among `threads`, and the descriptors' paths.
  void finish(process::Process& process, std::span<const Thread> threads);

 private:
  /// A wait on a futex, with what was around that.
  struct Futex {
    Wait* wait;
    SystemCall call;
    unwind::Trace trace;
    bool is_in_step;
    /// From the start of the 8 bytes that the futex lies in; zeros if they were not read.
    std::array<uint32_t, 8> words;
  };

  void note(const unwind::Walker& walker, Thread& thread, const SystemCall& call,
            unwind::Trace trace, bool is_in_step);
  static void classify(const Futex& futex, FutexUsers::User user, Owners& owners);

  Arena& arena_;
  PageVector<Wait*> with_descriptor_;
  PageVector<Futex> futexes_;
};

}  // namespace unspool::report
