#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "base/address.hpp"
#include "base/function_ref.hpp"
#include "base/system.hpp"

// What /proc says of a process's threads. Everything here is signal-safe, and for one thread at a
// time.

namespace unspool::process {

/// Where a thread sleeps in the kernel.
struct SleepingCall {
  /// Negative outside a system call, as in a page fault; there are no arguments then.
  int64_t number = -1;
  std::array<uint64_t, 6> arguments{};
  Address sp = 0;
  Address pc = 0;

  bool operator==(const SleepingCall&) const = default;
};

/// What a thread's `stat` file says.
struct TaskSummary {
  /// The letter that ps shows; 'X' for a thread that is gone.
  char state = 'X';
  /// Valid until the next question.
  std::string_view name;
  /// Whether the kernel runs the thread for the process, as it does for io_uring and vhost.
  bool is_kernel_worker = false;
  uint64_t user_ticks = 0;
  uint64_t system_ticks = 0;
};

/// Whether a thread in this state has exited.
constexpr bool is_dead(char state) { return state == 'Z' || state == 'X'; }

/// Lists a process's threads and asks about each, through the folder /proc/PID/task.
class Tasks {
 public:
  /// `process` may be `Module::this_process`.
  Status open(int process);
  void close() { folder_ = {}; }

  Status for_each(FunctionRef<void(int thread)> visit) const;

  TaskSummary summary(int thread);

  /// As in `TaskSummary`.
  char state(int thread, std::string_view* name = nullptr);

  /// A number in the thread's status, such as "TracerPid".
  std::optional<uint64_t> status_field(int thread, std::string_view name, int base = 10);

  /// The ID that the thread has in its own PID namespace.
  int innermost_id(int thread);

  /// How many calls of write, writev and sendfile the thread has finished, if the kernel counts.
  std::optional<uint64_t> finished_writes(int thread);

  /// Where the thread sleeps; nothing if it is running, or we may not trace it.
  std::optional<SleepingCall> sleeping_call(int thread);

 private:
  std::string_view read(int thread, std::string_view entry);

  sys::File folder_;
  std::array<char, 8192> buffer_;
};

}  // namespace unspool::process
