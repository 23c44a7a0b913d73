#pragma once

#include <random>

#include "base/function_ref.hpp"

namespace unspool::testing {

/// Makes a random tree of calls through optimized frames of many kinds, and calls `visit` from
/// `visits` places in it. Frames leave their locals unwritten, so that the return addresses and
/// frame pointers of earlier calls survive in them.
void wander(std::mt19937& random, int visits, int max_depth, FunctionRef<void()> visit);

}  // namespace unspool::testing
