#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/writer.hpp"
#include "sampling/records.hpp"

// Tells from a program's file whether LD_PRELOAD can put the crash handler into it.

namespace unspool::crash {

enum class Preloading : uint8_t {
  works,
  /// The program cannot be read, or is of no kind that we know.
  is_unknown,
  program_is_static,
  program_is_privileged,
  program_is_for_other_machine,
  /// Only the caller can tell this one: the program is to have another root or user.
  cannot_reach_library,
};

/// In the other cases, asking for the library does no harm.
constexpr bool makes_loader_complain(Preloading preloading) {
  return preloading == Preloading::program_is_for_other_machine ||
         preloading == Preloading::cannot_reach_library;
}

/// Nothing if the program may well be profiled. Thread-safe and signal-safe.
std::optional<sampling::Obstacle> obstacle_to_sampling(Preloading preloading);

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
