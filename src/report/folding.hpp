#pragma once

#include <span>

#include "base/function_ref.hpp"
#include "report/report.hpp"

namespace unspool::report {

/// A stretch of a trace: one frame, one turn of a recursion with the number of further turns, or
/// the frames that were not kept.
struct Run {
  unwind::Trace entries;
  uint64_t repeats = 0;
  uint64_t omitted = 0;
};

/// Visits a thread's trace from the innermost frame, with recursion folded. Signal-safe.
void for_each_run(const Thread& thread, FunctionRef<void(const Run&)> visit);

}  // namespace unspool::report
