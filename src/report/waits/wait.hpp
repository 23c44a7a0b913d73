#pragma once

#include <optional>
#include <string_view>

#include "base/address.hpp"

namespace unspool::report {

/// The signal with which the crash handler stops the other threads.
inline constexpr int roll_call_signal = 33;

/// What a sleeping thread waits in. What does not apply or is not known is empty.
struct Wait {
  enum class Kind : uint8_t { call, condition, mutex, read_lock, write_lock, join };
  enum class Owner : uint8_t { unknown, thread, ended, elsewhere, readers };

  bool is_for_thread_or_lock() const { return kind >= Kind::mutex; }

  Kind kind = Kind::call;
  /// The system call's name, or else its number.
  std::string_view call;
  std::optional<int> descriptor;
  /// That descriptor's path, or its socket in words.
  std::string_view target;
  /// Of the lock, the condition variable or the futex.
  Address address = 0;
  /// The thread on whose stack that lies.
  int stack_of = 0;
  /// The thread that holds the lock, or that is being joined.
  int owner = 0;
  Owner owner_state = Owner::unknown;
  /// Whether only the owner can end the wait: it has no time limit, and was seen while all threads
  /// stood still. A deadlock is a circle of such waits.
  bool is_endless = false;
};

}  // namespace unspool::report
