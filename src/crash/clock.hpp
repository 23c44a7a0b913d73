#pragma once

#include <atomic>
#include <cstdint>
#include <ctime>

#include "base/system.hpp"

// Telling the time and waiting, by direct system calls. Everything here is thread-safe and
// signal-safe.

namespace unspool::crash {

/// A length of time, or a moment on the monotonic clock.
using Milliseconds = int64_t;

inline constexpr Error out_of_time{ErrorKind::too_large, "out of time"};

/// Stands in for the clock in a sandbox that forbids reading it, so that waits still end.
inline constinit std::atomic<Milliseconds> time_waited{0};

inline Milliseconds now(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time{};
  if (sys::direct_call(SYS_clock_gettime, clock, &time) < 0) {
    return clock == CLOCK_MONOTONIC ? time_waited.load() : 0;
  }
  return time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
}

constexpr timespec to_timespec(Milliseconds time) { return {time / 1000, time % 1000 * 1'000'000}; }

/// Sleeps while `word` holds `value`, for at most `limit`. May return early.
inline void wait_while(const std::atomic<int>& word, int value, Milliseconds limit) {
  constexpr int private_wait = 128;
  const timespec timeout = to_timespec(limit);
  sys::direct_call(SYS_futex, &word, private_wait, value, &timeout);
  time_waited += limit;
}

/// Wakes one thread that waits on `word`, which need not exist any more.
inline void wake(const std::atomic<int>* word) {
  constexpr int private_wake = 129;
  sys::direct_call(SYS_futex, word, private_wake, 1);
}

inline void sleep_until(Milliseconds moment) {
  const std::atomic<int> never{0};
  for (Milliseconds left = moment - now(); left > 0; left = moment - now()) {
    wait_while(never, 0, left);
  }
}

}  // namespace unspool::crash
