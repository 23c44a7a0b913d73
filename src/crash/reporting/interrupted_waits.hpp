#pragma once

#include <span>

#include "base/page_vector.hpp"
#include "crash/reporting/roll_call.hpp"
#include "crash/signals.hpp"
#include "process/tasks.hpp"

// Resumes the waits that a report has cut short. Stopping a thread makes its `pause`, `sleep` or
// `poll` fail. A main thread that waits so would go on to exit with status 0, while the program's
// handler for the crash is still at work. Everything here is signal-safe.

namespace unspool::crash {

/// What the other threads sleep in, which a signal's context may not tell.
class SleepingCalls {
 public:
  /// They must not have been stopped yet.
  explicit SleepingCalls(Milliseconds deadline);

  std::optional<process::SleepingCall> of(int thread) const;

 private:
  struct Entry {
    int thread;
    process::SleepingCall call;
  };

  /// In order of thread.
  PageVector<Entry> calls_;
};

/// Has those calls made again after the roll call. There may be only one at a time.
class InterruptedWaits {
 public:
  explicit InterruptedWaits(const SleepingCalls& calls);
  InterruptedWaits(const InterruptedWaits&) = delete;
  InterruptedWaits& operator=(const InterruptedWaits&) = delete;
  ~InterruptedWaits();

  /// Tells each thread whose wait was cut short to take it up again.
  void arrange_restarts(std::span<const RollCall::Member> members) const;

 private:
  const SleepingCalls& calls_;
};

/// Lets a stopped thread stand in for its cut wait. The kernel would otherwise give the program's
/// signals to another thread, and the wait would never end.
class WaitStandIn {
 public:
  explicit WaitStandIn(const StoppedThread& answer);

  /// Sleeps for at most `limit`, and keeps a signal that comes for this thread. Returns false at
  /// once if there are none to wait for.
  bool sleep(Milliseconds limit);

  /// Has the wait repeated, unless a handler of the program's is to end it.
  void finish() const;

 private:
  const StoppedThread& answer_;
  SignalSet ending_ = 0;
  SignalSet awaited_ = 0;
};

}  // namespace unspool::crash
