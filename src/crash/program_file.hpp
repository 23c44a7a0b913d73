#pragma once

#include <cstdint>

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
Preloading try_preloading(int folder, const char* path);

/// The same for a name that is looked up as `execvp` does.
Preloading try_preloading_command(const char* name);

}  // namespace unspool::crash
