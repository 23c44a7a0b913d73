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

/// The system calls that the other threads were waiting in, so that they can be made again after
/// the roll call. There may be only one at a time.
class InterruptedWaits {
 public:
  /// Notes what the threads wait in, which a signal's context does not tell. They must not have
  /// been stopped yet.
  explicit InterruptedWaits(Milliseconds deadline);
  InterruptedWaits(const InterruptedWaits&) = delete;
  InterruptedWaits& operator=(const InterruptedWaits&) = delete;
  ~InterruptedWaits();

  /// Tells each thread whose wait was cut short to take it up again.
  void arrange_restarts(std::span<const RollCall::Member> members) const;

 private:
  struct Wait {
    int thread;
    process::SleepingCall call;
  };

  /// In order of thread.
  PageVector<Wait> waits_;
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
