#include "report/folding.hpp"

#include <algorithm>

namespace unspool::report {
namespace {

using unwind::Trace;

constexpr size_t longest_turn = 128;
/// Fewer frames than this are easier to read than to imagine.
constexpr size_t fewest_folded = 8;

/// The run at the start of the trace that hides the most frames.
Run first_run(Trace trace) {
  Run best{trace.first(1)};
  size_t most_folded = fewest_folded - 1;
  for (size_t turn = 1; turn <= std::min(longest_turn, trace.size() / 3); ++turn) {
    // A multiple of the best turn cannot reach further than that does.
    if (best.repeats != 0 && turn % best.entries.size() == 0 && turn <= most_folded) continue;
    const Trace later = trace.subspan(turn);
    const auto matching = std::ranges::mismatch(later, trace).in1 - later.begin();
    const size_t repeats = static_cast<size_t>(matching) / turn;
    if (repeats >= 2 && repeats * turn > most_folded) {
      best = {trace.first(turn), repeats};
      most_folded = repeats * turn;
    }
  }
  return best;
}

void fold(Trace trace, FunctionRef<void(const Run&)> visit) {
  while (!trace.empty()) {
    Run run = first_run(trace);
    run.onward = trace;
    visit(run);
    trace = trace.subspan(run.entries.size() * (run.repeats + 1));
  }
}

}  // namespace

void Run::resolve(resolve::Resolver& resolver,
                  FunctionRef<void(const resolve::ResolvedFrame&)> visit) const {
  size_t left = entries.size();
  resolver.resolve(onward, [&](const resolve::ResolvedFrame& frame) {
    visit(frame);
    return --left != 0;
  });
}

void for_each_run(const Thread& thread, FunctionRef<void(const Run&)> visit) {
  if (thread.gap.count == 0) return fold(thread.trace, visit);
  const size_t index = std::min(thread.gap.index, thread.trace.size());
  fold(thread.trace.first(index), visit);
  visit({.omitted = thread.gap.count});
  fold(thread.trace.subspan(index), visit);
}

}  // namespace unspool::report
