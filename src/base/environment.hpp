#pragma once

#include <unistd.h>

#include <string_view>

#include "base/text.hpp"

// Reads the environment without `getenv`, which may have been wrapped by a library that has not
// started yet. Signal-safe, so long as no other thread changes the environment.

namespace unspool {

inline bool sets_variable(std::string_view entry, std::string_view name) {
  return entry.starts_with(name) && drop_chars(entry, name.size()).starts_with('=');
}

/// Null if it is not set.
inline const char* find_variable(std::string_view name, char* const* environment = environ) {
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    if (sets_variable(*environment, name)) return *environment + name.size() + 1;
  }
  return nullptr;
}

}  // namespace unspool
