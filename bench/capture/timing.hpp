#pragma once

#include <algorithm>
#include <ctime>
#include <span>

/// Not std::chrono, since programs that use musl have no C++ library to call.
inline double now_ns() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<double>(time.tv_sec * 1'000'000'000 + time.tv_nsec);
}

/// Reorders the values.
inline double median(std::span<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}
