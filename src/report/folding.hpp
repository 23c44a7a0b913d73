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
  /// `entries` and the frames after them, which can tell what the last one is.
  unwind::Trace onward;

  /// Of its first frame, if it has one.
  size_t index_in(const Thread& thread) const {
    return static_cast<size_t>(entries.data() - thread.trace.data());
  }
  /// Visits the frames of `entries`.
  void resolve(resolve::Resolver& resolver,
               FunctionRef<void(const resolve::ResolvedFrame&)> visit) const;
};

/// Visits a thread's trace from the innermost frame, with recursion folded. Signal-safe.
/// `resolver`, if there is one, keeps a last turn apart that has other tail calls than the rest.
void for_each_run(const Thread& thread, resolve::Resolver* resolver,
                  FunctionRef<void(const Run&)> visit);

/// The same for interpreted calls: visits one call or one turn, with the number of further turns.
void for_each_turn(process::InterpretedRun calls,
                   FunctionRef<void(process::InterpretedRun turn, uint64_t repeats)> visit);

}  // namespace unspool::report
