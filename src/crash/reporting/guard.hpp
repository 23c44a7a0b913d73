#pragma once

#include <csignal>

#include "base/function_ref.hpp"
#include "base/result.hpp"
#include "crash/clock.hpp"

namespace unspool::crash {

/// Protects a report from its own faults and hangs. While it lives, the calling thread survives
/// faults and hangs inside `attempt`. Other threads' signals reach their usual handlers.
/// Signal-safe; there may be only one at a time, and its thread must have all signals blocked.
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

  /// Whether a handler that asks for the alternate stack may have it in this thread.
  bool has_signal_stack() const { return has_signal_stack_; }

  /// Offers a signal to the guard, for a handler that a guard leaves in place. If the signal is the
  /// guard's business, this abandons the attempt, or returns true, when the handler has only to
  /// return.
  static bool takes(const siginfo_t& info);

 private:
  bool has_signal_stack_ = false;
  int timer_ = -1;
  void* signal_stack_ = nullptr;
  stack_t former_stack_{};
};

}  // namespace unspool::crash
