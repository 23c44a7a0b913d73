#pragma once

#include <cstdint>
#include <string_view>

#include "base/writer.hpp"

// Tells from a program's file whether LD_PRELOAD can put the crash handler into it.

namespace unspool::crash {

enum class Preloading : uint8_t {
  works,
  /// The program is static or privileged, or cannot be read. Asking does no harm.
  is_not_done,
  /// The program is for another kind of machine, and its loader would complain.
  fails,
};

/// What comes of preloading us into the program at `path`, or into its interpreter if it is a
/// script. A relative path starts at `folder`, and an empty one is `folder` itself. Thread-safe and
/// signal-safe.
Preloading predict_preloading(int folder, const char* path);

/// Writes the path that `execvp` would run for this name; false if there is none. Thread-safe and
/// signal-safe.
bool find_command(std::string_view name, StringWriter& path);

/// `predict_preloading` for that path.
Preloading predict_preloading_of_command(const char* name);

}  // namespace unspool::crash
