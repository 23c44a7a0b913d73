#pragma once

#include <span>

#include "base/page_vector.hpp"
#include "crash/roll_call.hpp"
#include "target/tasks.hpp"

namespace unspool::crash {

/// Stopping a thread makes its `pause`, `sleep` or `poll` fail. A main thread that waits so would
/// go on to exit with status 0, while the program's handler for the crash is still at work.
/// Signal-safe; for one thread at a time.
class CutWaits {
 public:
  /// Notes what the threads wait in, which a signal's context does not tell. Call it before they
  /// are stopped.
  void note(Milliseconds deadline);

  /// Tells each thread whose wait was cut short to take it up again.
  void mend(std::span<const RollCall::Member> members) const;

 private:
  struct Wait {
    int thread;
    target::SleepingCall call;
  };

  PageVector<Wait> waits_;
};

}  // namespace unspool::crash
