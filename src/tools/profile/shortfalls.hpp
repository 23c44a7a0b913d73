#pragma once

#include "tools/profile/profile.hpp"
#include "tools/profile/store_reader.hpp"

// Puts into words what a run's profile lacks.

namespace unspool::tools {

/// Why a program cannot be profiled, and what to do instead.
std::string explain(sampling::Obstacle obstacle, std::string_view program);

/// What was asked of a run, and what is known of it besides its samples.
struct RunFacts {
  /// Samples in each second of CPU time; 0 if the user has not chosen.
  uint64_t wanted_frequency = 0;
  /// In nanoseconds, with that of the children that it has waited for; 0 if unknown.
  uint64_t cpu_time = 0;
  uint64_t store_inode = 0;
};

/// Counts the lost samples in a profile that has the store's stacks, and adds the notes.
void add_shortfalls(const StoreReader& store, const RunFacts& facts, Profile& profile);

}  // namespace unspool::tools
