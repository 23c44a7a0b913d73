#pragma once

#include <span>
#include <vector>

#include "tools/triage/steps.hpp"

// Chooses the few calls of a stack that stand for its bug.

namespace unspool::tools::triage {

using Calls = std::vector<const NamedCall*>;

/// The steps that are the program's, beyond the outermost one that is an ending.
Steps program_steps(std::span<const Step> steps);

/// The stack as it would be had no function been called again while it ran.
Calls without_recursion(std::span<const Step> steps);

/// The first `count` calls, besides any at the top that are named as failures. If there are
/// interpreted calls, as many of those as well.
Calls top_calls(const Calls& calls, size_t count);

struct Recursion {
  /// In order of name, since an overflow may strike in any of them.
  Calls members;
  uint64_t turns = 0;
};

/// The functions that take up most of the stack; none if there is no recursion.
Recursion main_recursion(std::span<const Step> steps);

}  // namespace unspool::tools::triage
