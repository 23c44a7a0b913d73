#pragma once

#include "tools/formatted.hpp"

// Numbers as a profile's readers see them.

namespace unspool::tools {

inline constexpr uint64_t nanoseconds_per_second = 1'000'000'000;

inline double in_seconds(uint64_t nanoseconds) {
  return static_cast<double>(nanoseconds) / nanoseconds_per_second;
}

/// "1 sample", "2,500 samples".
inline std::string counted(uint64_t count, std::string_view noun) {
  std::string digits = std::to_string(count);
  for (size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return formatted("{} {}{}", digits, noun, count == 1 ? "" : "s");
}

inline double percent(uint64_t part, uint64_t whole) {
  return whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace unspool::tools
