#pragma once

#include <array>
#include <atomic>
#include <type_traits>

// System calls that use neither the C library nor thread-local storage, for a thread whose own may
// be destroyed. Everything here is thread-safe and signal-safe.

namespace unspool::sys {

using CallArguments = std::array<long, 6>;

/// Returns the kernel's answer: a negated errno on failure.
long enter_kernel(long number, const CallArguments& arguments);

/// If set, it is asked before each `enter_kernel`, which fails with EPERM if it says no. A sandbox
/// may punish a call that it forbids with death.
inline constinit std::atomic<bool (*)(long number, const CallArguments&)> is_call_allowed{nullptr};

template <class T>
long to_call_argument(T value) {
  if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
    return reinterpret_cast<long>(value);
  } else {
    return static_cast<long>(value);
  }
}

template <class... Args>
long direct_call(long number, Args... args) {
  return enter_kernel(number, {to_call_argument(args)...});
}

}  // namespace unspool::sys
