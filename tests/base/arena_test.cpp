#include "base/arena.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <thread>
#include <vector>

#include "base/page_vector.hpp"

namespace unspool {
namespace {

TEST(Arena, ThreadsGetZeroedBlocksThatDoNotOverlap) {
  ScopedArena arena;
  std::vector<std::span<uint8_t>> blocks[2];
  const auto fill = [&](uint8_t thread) {
    for (size_t size = 1; size < 3'000'000; size += size / 16 + 1) {
      const std::span<uint8_t> block = *arena.array<uint8_t>(size);
      EXPECT_EQ(block.front() | block.back(), 0);
      std::memset(block.data(), thread + 1, size);
      blocks[thread].push_back(block);
    }
  };
  std::thread other(fill, 1);
  fill(0);
  other.join();
  for (const int thread : {0, 1}) {
    for (const auto block : blocks[thread]) {
      EXPECT_EQ(block.front(), thread + 1);
      EXPECT_EQ(block.back(), thread + 1);
    }
  }
}

TEST(Arena, RefusesASizeThatOverflows) {
  ScopedArena arena;
  EXPECT_EQ(arena.allocate(SIZE_MAX), nullptr);
  EXPECT_EQ(arena.array<uint64_t>(SIZE_MAX / 4).error().kind, ErrorKind::no_memory);
}

TEST(PageVector, KeepsItsItemsAsItGrows) {
  PageVector<size_t> items;
  for (size_t index = 0; index < 100'000; ++index) ASSERT_TRUE(items.push_back(index));
  for (size_t index = 0; index < items.size(); ++index) ASSERT_EQ(items[index], index);
}

}  // namespace
}  // namespace unspool
