#pragma once

#include <csignal>
#include <string>
#include <vector>

#include "base/function_ref.hpp"
#include "base/system.hpp"

namespace unspool::cli {

/// A program that runs as our child, while this process stands in for it: signals that are sent to
/// us go on to it, and we end as it has.
class Supervised {
 public:
  /// Throws `Failure` if it cannot be started.
  explicit Supervised(const std::vector<std::string>& command);

  /// Waits for its end, and calls `meanwhile` every few hundredths of a second.
  void wait(FunctionRef<void()> meanwhile);

  /// In nanoseconds, with that of the children that it has waited for.
  uint64_t cpu_time() const { return cpu_time_; }

  /// Returns its exit status, or dies of its signal.
  int pass_end_on() const;

 private:
  /// Also notes whether it has stopped or gone on.
  bool has_ended();
  bool is_for_program(const siginfo_t& info) const;

  int id_ = 0;
  int status_ = 0;
  bool is_stopped_ = false;
  bool is_asked_to_stop_ = false;
  uint64_t cpu_time_ = 0;
  sigset_t awaited_{};
  sigset_t former_mask_{};
};

/// A process that finishes our work if we are killed, as with the program's whole process group.
class Heir {
 public:
  /// `work` runs in a copy of this process as it is now. It has to have one thread.
  explicit Heir(FunctionRef<void()> work);
  Heir(const Heir&) = delete;
  Heir& operator=(const Heir&) = delete;
  /// Dismisses it.
  ~Heir();

 private:
  int id_ = -1;
  sys::File lifeline_;
};

}  // namespace unspool::cli
