#include "report/folding.hpp"

#include <algorithm>

namespace unspool::report {
namespace {

using unwind::Trace;

constexpr size_t longest_turn = 128;
/// Fewer frames than this are easier to read than to imagine.
constexpr size_t fewest_folded = 8;

struct Turns {
  size_t length = 1;
  size_t repeats = 0;
};

/// The recursion at the start of a stack that hides the most frames.
template <class Frame>
Turns first_turns(std::span<const Frame> frames) {
  Turns best;
  size_t most_folded = fewest_folded - 1;
  for (size_t turn = 1; turn <= std::min(longest_turn, frames.size() / 3); ++turn) {
    // A multiple of the best turn cannot reach further than that does.
    if (best.repeats != 0 && turn % best.length == 0 && turn <= most_folded) continue;
    const std::span<const Frame> later = frames.subspan(turn);
    const auto matching = std::ranges::mismatch(later, frames).in1 - later.begin();
    const size_t repeats = static_cast<size_t>(matching) / turn;
    if (repeats >= 2 && repeats * turn > most_folded) {
      best = {turn, repeats};
      most_folded = repeats * turn;
    }
  }
  return best;
}

/// A hash of what its caller tells about the first frame of a trace.
uint64_t hash_additions(resolve::Resolver& resolver, Trace trace) {
  uint64_t hash = 0;
  resolver.resolve(trace, [&](const resolve::ResolvedFrame& frame) {
    for_each_native_call(frame, [&](const resolve::ShownCall& shown) {
      const resolve::Additions* more = shown.additions();
      hash = mix(hash ^ shown.frame.address(), as_bytes(shown.call.function)) ^
             (more != nullptr && more->may_lack_tail_calls ? 1 : 0);
    });
    return false;
  });
  return hash;
}

void fold(Trace trace, resolve::Resolver* resolver, FunctionRef<void(const Run&)> visit) {
  while (!trace.empty()) {
    auto [length, repeats] = first_turns(trace);
    // The last turn was called from elsewhere.
    if (repeats != 0 && resolver != nullptr &&
        hash_additions(*resolver, trace.subspan(length - 1)) !=
            hash_additions(*resolver, trace.subspan(length * (repeats + 1) - 1))) {
      --repeats;
    }
    visit({.entries = trace.first(length), .repeats = repeats, .onward = trace});
    trace = trace.subspan(length * (repeats + 1));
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

void for_each_run(const Thread& thread, resolve::Resolver* resolver,
                  FunctionRef<void(const Run&)> visit) {
  if (thread.gap.count == 0) return fold(thread.trace, resolver, visit);
  const size_t index = std::min(thread.gap.index, thread.trace.size());
  fold(thread.trace.first(index), resolver, visit);
  visit({.omitted = thread.gap.count});
  fold(thread.trace.subspan(index), resolver, visit);
}

void for_each_turn(process::InterpretedRun calls,
                   FunctionRef<void(process::InterpretedRun, uint64_t)> visit) {
  while (!calls.empty()) {
    const auto [length, repeats] = first_turns(calls);
    visit(calls.first(length), repeats);
    calls = calls.subspan(length * (repeats + 1));
  }
}

}  // namespace unspool::report
