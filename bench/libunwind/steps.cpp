// Prints, for each kind of walk, its name and the nanoseconds that it takes per frame.

#define UNW_LOCAL_ONLY
#include <libunwind.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>
#include <vector>

#include "../capture/chain.hpp"

namespace {

constexpr size_t depth = 32;

enum class Work { nothing, step, name, info };

Work work = Work::nothing;
size_t frames = 0;
size_t failures = 0;

[[gnu::noinline]] void walk(const Link* /*rest*/) {
  if (work == Work::nothing) return;
  unw_context_t context;
  unw_cursor_t cursor;
  unw_getcontext(&context);
  unw_init_local(&cursor, &context);
  int code = 0;
  do {
    unw_word_t word = 0;
    char name[256];
    unw_proc_info_t info;
    if (unw_get_reg(&cursor, UNW_REG_IP, &word) != 0) ++failures;
    // The C library's own functions have names only if its debug file is installed.
    if (work == Work::name && unw_get_proc_name(&cursor, name, sizeof name, &word) != 0 &&
        frames < depth) {
      ++failures;
    }
    if (work == Work::info && unw_get_proc_info(&cursor, &info) != 0) ++failures;
    ++frames;
  } while ((code = unw_step(&cursor)) > 0);
  if (code < 0) ++failures;
}

/// The best of several rounds, in nanoseconds per stack.
[[gnu::noinline]] double time_stacks(const std::vector<Link>& links, Work kind) {
  using Clock = std::chrono::steady_clock;
  work = kind;
  const size_t stacks = links.size() / (depth + 1);
  double best = 1e18;
  const Clock::time_point deadline = Clock::now() + std::chrono::milliseconds(400);
  for (int round = 0; round < 3 || Clock::now() < deadline; ++round) {
    frames = 0;
    const Clock::time_point start = Clock::now();
    for (size_t first = 0; first < links.size(); first += depth + 1) {
      links[first].call(&links[first + 1]);
    }
    best = std::min(best, std::chrono::duration<double, std::nano>(Clock::now() - start).count());
  }
  return best / static_cast<double>(stacks);
}

void measure(const char* title, Work kind, bool is_varied) {
  constexpr size_t stacks = 128;
  std::mt19937 random;
  std::vector<Link> links;
  for (size_t stack = 0; stack < stacks; ++stack) {
    if (!is_varied) random.seed();
    for (size_t level = 0; level < depth; ++level) {
      links.push_back(plain_links.links[random() % plain_links.count]);
    }
    links.push_back({walk});
  }
  const double calls = time_stacks(links, Work::nothing);
  const double total = time_stacks(links, kind);
  if (frames <= stacks * depth) ++failures;
  std::printf("%s\t%.1f\n", title, (total - calls) * stacks / static_cast<double>(frames));
}

}  // namespace

int main() {
  measure("`unw_step`, same stack", Work::step, false);
  measure("`unw_step`, varied stacks", Work::step, true);
  measure("with `unw_get_proc_name`, same stack", Work::name, false);
  measure("with `unw_get_proc_name`, varied stacks", Work::name, true);
  measure("with `unw_get_proc_info`, same stack", Work::info, false);
  if (failures != 0) std::fprintf(stderr, "%zu calls failed\n", failures);
  return failures == 0 ? 0 : 1;
}
