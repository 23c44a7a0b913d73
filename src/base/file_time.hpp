#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>

namespace unspool {

/// When a file was last written. One that is not known is later than any other.
class FileTime {
 public:
  constexpr FileTime() = default;
  constexpr FileTime(int64_t seconds, int64_t nanoseconds)
      : nanoseconds_(std::clamp(seconds, -max_seconds, max_seconds) * second + nanoseconds) {}

  constexpr auto operator<=>(const FileTime&) const = default;

 private:
  static constexpr int64_t second = 1'000'000'000;
  static constexpr int64_t max_seconds = INT64_MAX / second - 1;

  int64_t nanoseconds_ = INT64_MAX;
};

}  // namespace unspool
