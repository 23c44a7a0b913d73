#pragma once

#include "base/function_ref.hpp"
#include "base/result.hpp"
#include "crash/clock.hpp"

namespace unspool::crash {

/// While it lives, the calling thread survives faults and hangs inside `attempt`. Other threads'
/// signals reach their usual handlers. Signal-safe; there may be only one at a time, and its thread
/// must have all signals blocked.
class Guard {
 public:
  /// `is_final` says that the program will not run again, so its memory may be patched up.
  explicit Guard(bool is_final);
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  ~Guard();

  /// Runs `work`, and abandons it, with no destructors run, at a fault or once `deadline` has
  /// passed. Calls may nest.
  Status attempt(Milliseconds deadline, FunctionRef<void()> work);

 private:
  int timer_ = -1;
  void* signal_stack_ = nullptr;
};

}  // namespace unspool::crash
