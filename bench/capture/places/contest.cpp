#include "contest.hpp"

#include <limits>

#include "../timing.hpp"

namespace {

constexpr size_t rounds = 15;
constexpr double turn_ns = 3e6;
constexpr double longest_lead_in_ns = 20e6;

struct Contender {
  Tracer tracer = nullptr;
  bool is_ours = false;
  /// Whether one of its traces has missed the root.
  bool got_lost = false;
  int count = 0;
  void* trace[128]{};
  double spent = 0;
  double traces = 0;
  double ns_per_trace[rounds]{};

  std::span<void* const> frames() const { return {trace, static_cast<size_t>(count)}; }
};

/// An empty tracer, which shows what the clock costs, and then ours and theirs of each pairing.
Contender seats[1 + 2 * Pairings().size()];
std::span<Contender> contenders;
std::span<Contender> tracing;
Pairings entered;
const void* root = nullptr;

/// The visits after which the stacks repeat.
size_t period = 0;
size_t turns_begun = 0;
/// A turn begins with visits that do not count, to bring its tracer's tables back into the caches.
bool is_lead_in = true;
size_t lead_in_visits = 0;
double deadline = std::numeric_limits<double>::infinity();

[[noreturn]] void fail(const char* reason) {
  std::fprintf(stderr, "%s; the root is %p\n", reason, root);
  for (const Contender& contender : tracing) {
    if (contender.tracer == trace_nothing) continue;
    std::fprintf(stderr, "%s:", contender.is_ours ? "unspool" : "libunwind");
    for (void* address : contender.frames()) std::fprintf(stderr, " %p", address);
    std::fprintf(stderr, "\n");
  }
  std::_Exit(1);
}

/// Beyond the root they may differ, since unwinders disagree on where a fiber begins.
void check_traces() {
  std::span<void* const> expected;
  for (Contender& contender : tracing) {
    if (contender.tracer == trace_nothing) continue;
    const std::span<void* const> frames = contender.frames();
    const auto depth = static_cast<size_t>(std::ranges::find(frames, root) - frames.begin());
    if (depth == frames.size() || depth <= chain_depth) {
      if (contender.is_ours) fail("our trace is short");
      contender.got_lost = true;
    } else if (expected.empty()) {
      expected = frames.first(depth);
    } else if (!std::ranges::equal(expected, frames.first(depth))) {
      fail("the tracers disagree");
    }
  }
}

/// Before each round all trace the same stack, which is when their traces can be compared.
size_t turns_per_round() { return 1 + contenders.size(); }

void begin_turn(size_t turn) {
  const size_t place = turn % turns_per_round();
  tracing = place == 0 ? contenders : contenders.subspan(place - 1, 1);
  is_lead_in = place != 0;
  lead_in_visits = 0;
  deadline = now_ns() + (is_lead_in ? longest_lead_in_ns : turn_ns);
}

void end_lead_in() {
  for (Contender& contender : tracing) contender.spent = contender.traces = 0;
  is_lead_in = false;
  deadline = now_ns() + turn_ns;
}

void end_turn(size_t turn) {
  if (tracing.size() != 1) return;
  tracing[0].ns_per_trace[turn / turns_per_round()] = tracing[0].spent / tracing[0].traces;
}

double median_ns(const Contender& contender) {
  double net[rounds];
  for (size_t round = 0; round < rounds; ++round) {
    net[round] = contender.ns_per_trace[round] - contenders[0].ns_per_trace[round];
  }
  return median(net);
}

void print_frame_counts() {
  const int ours = contenders[1].count;
  std::printf("\t%d", ours);
  const auto lost = std::ranges::find(contenders, true, &Contender::got_lost);
  if (lost != contenders.end()) {
    std::printf(" (libunwind cannot finish: %d)", lost->count);
  } else if (contenders[2].count != ours) {
    std::printf(" (libunwind: %d)", contenders[2].count);
  }
}

}  // namespace

void enter_contenders(const Pairings& pairings) {
  entered = pairings;
  size_t count = 0;
  seats[count++] = {trace_nothing};
  for (const Pairing& pairing : pairings) {
    if (pairing.ours == nullptr) continue;
    seats[count++] = {pairing.ours, true};
    seats[count++] = {pairing.theirs, false};
  }
  tracing = contenders = {seats, count};
}

void trace_here(const Link* /*rest*/) {
  for (Contender& contender : tracing) {
    const double start = now_ns();
    contender.count = contender.tracer(contender.trace, std::size(contender.trace));
    contender.spent += now_ns() - start;
    ++contender.traces;
  }
  check_traces();
}

void set_root(const void* return_address) { root = return_address; }

[[gnu::noinline]] void descend(const Link* stack) {
  set_root(__builtin_return_address(0));
  stack->call(stack + 1);
}

void begin_contest(size_t visits_per_period) { period = visits_per_period; }

bool contest_goes_on() {
  const bool is_time_up = now_ns() >= deadline;
  if (is_lead_in) {
    if (is_time_up || lead_in_visits++ == period) end_lead_in();
    return true;
  }
  if (!is_time_up) return true;
  if (turns_begun > 0) end_turn(turns_begun - 1);
  if (turns_begun == rounds * turns_per_round()) return false;
  begin_turn(turns_begun++);
  return true;
}

void print_result(const char* name) {
  std::printf("%s", name);
  print_frame_counts();
  size_t seat = 1;
  for (const Pairing& pairing : entered) {
    if (pairing.ours == nullptr) {
      std::printf("\t\t");
      continue;
    }
    const Contender& ours = contenders[seat++];
    const Contender& theirs = contenders[seat++];
    std::printf("\t%.1f\t", median_ns(ours));
    if (theirs.frames().size() > chain_depth) std::printf("%.1f", median_ns(theirs));
  }
  std::printf("\n");
}
