#include <gtest/gtest.h>

#include <atomic>
#include <fstream>
#include <thread>
#include <vector>

#include "base/counts.hpp"
#include "call_tree.hpp"
#include "support/toolchain.hpp"
#include "unwind/fast/capture.hpp"

namespace unspool::unwind {
namespace {

/// Whether the fast walk, with its memo, agrees with the walker, which has none.
[[gnu::noinline]] bool walks_agree(size_t capacity, size_t skip) {
  const arch::CallSite site = arch::call_site();
  std::vector<Address> fast(capacity);
  CaptureResult result;
  fast.resize(capture(site, fast, skip, result));

  size_t index = 0;
  bool same = true;
  size_t first_guess = CaptureResult::no_guess;
  const StopReason stop = walk_from(site, [&](const TraceEntry& entry) {
    if (index == skip + capacity) return false;
    if (entry.guessed) first_guess = std::min(first_guess, index - std::min(index, skip));
    if (index >= skip)
      same = same && index - skip < fast.size() && fast[index - skip] == entry.address.value;
    ++index;
    return true;
  });
  return same && stop == result.stop && (fast.empty() || first_guess == result.first_guess) &&
         fast.size() == index - std::min(index, skip);
}

int disagreements(unsigned seed, int visits, int max_depth, size_t least_capacity,
                  size_t most_capacity, size_t most_skip) {
  std::mt19937 random(seed);
  int count = 0;
  testing::wander(random, visits, max_depth, [&] {
    const size_t capacity = least_capacity + random() % (most_capacity - least_capacity + 1);
    count += walks_agree(capacity, random() % (most_skip + 1)) ? 0 : 1;
  });
  return count;
}

TEST(Memo, RandomCallTreesGiveTheSameTracesAsWithoutIt) {
  for (unsigned seed = 1; seed <= 8; ++seed) {
    counts = {};
    EXPECT_EQ(disagreements(seed, 10'000, static_cast<int>(2 + seed), 100, 100, 0), 0)
        << "seed " << seed;
    EXPECT_GT(counts.memo_hits, 10'000U) << "seed " << seed;
  }
}

TEST(Memo, ShortBuffersAndSkippedFramesChangeNothing) {
  struct Shape {
    int max_depth;
    size_t least_capacity;
    size_t most_capacity;
    size_t most_skip;
  };
  unsigned seed = 0;
  for (const Shape shape : {Shape{150, 24, 24, 0}, Shape{40, 1, 80, 0}, Shape{40, 1, 80, 40}}) {
    counts = {};
    EXPECT_EQ(disagreements(++seed, 10'000, shape.max_depth, shape.least_capacity,
                            shape.most_capacity, shape.most_skip),
              0);
    EXPECT_GT(counts.memo_hits, 1000U) << "seed " << seed;
  }
}

[[gnu::noinline]] bool agree_at_depth(int depth) {
  if (depth == 0) return disagreements(1, 60, 6, 4000, 4000, 0) == 0;
  const bool agreed = agree_at_depth(depth - 1);
  asm volatile("" ::: "memory");
  return agreed;
}

TEST(Memo, StacksAroundItsCapacityAreWalkedWhole) {
  counts = {};
  for (const int depth : {10, 2020, 2030, 2040, 3000, 10})
    EXPECT_TRUE(agree_at_depth(depth)) << depth;
  EXPECT_GT(counts.memo_hits, 2000U);
}

size_t mapped_pages() {
  size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  return pages;
}

TEST(Memo, ThreadsThatComeAndGoReuseThePool) {
  std::atomic<int> with_memo{0};
  const auto two_threads = [&](unsigned seed) {
    const auto work = [&](unsigned own_seed) {
      EXPECT_EQ(disagreements(own_seed, 40, 8, 100, 100, 0), 0);
      if (counts.memo_hits != 0) ++with_memo;
    };
    const std::jthread first(work, seed);
    const std::jthread second(work, seed + 1000);
  };
  for (unsigned seed = 0; seed < 20; ++seed) two_threads(seed);
  [[maybe_unused]] const size_t before = mapped_pages();
  for (unsigned seed = 20; seed < 220; ++seed) two_threads(seed);
  // The walks of a few have nothing in common.
  EXPECT_GT(with_memo, 400);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  // A memo each would be 10,000 pages. The C library may add a heap for a thread, of 16,384.
  if (!testing::is_emulated()) {
    EXPECT_LT((mapped_pages() - before) % 16'384, 1000U);
  }
#endif
}

}  // namespace
}  // namespace unspool::unwind
