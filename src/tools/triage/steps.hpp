#pragma once

#include <vector>

#include "tools/triage/report_namer.hpp"

namespace unspool::tools::triage {

/// A call on a stack.
struct Step {
  const NamedCall* call;
  /// How many turns of a recursion it stands for, up to `SavedReport::outline_repeats`.
  uint64_t turns = 1;
};

/// Innermost first.
using Steps = std::vector<Step>;

/// A thread's calls, in one part for each signal handler that is running and a last one for what
/// the first signal has interrupted. Frames in no module are left out, since their addresses vary.
std::vector<Steps> steps_of(const report::Thread& thread, ReportNamer& namer);

}  // namespace unspool::tools::triage
