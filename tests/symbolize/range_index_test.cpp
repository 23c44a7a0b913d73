#include "symbolize/range_index.hpp"

#include <gmock/gmock.h>

#include <random>

namespace unspool::symbolize {
namespace {

TEST(RangeIndex, FindsWhatASearchOfAllRangesDoes) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): to be repeatable.
  for (const uint32_t count : {0, 1, 2, 30, 600}) {
    ScopedArena arena;
    RangeIndex::Builder builder;
    std::vector<AddressRange> ranges;
    for (uint32_t value = 0; value < count; ++value) {
      const uint64_t start = random() % 500;
      ranges.push_back({start, start + random() % (value % 10 == 0 ? 200 : 6)});
      ASSERT_TRUE(builder.add(ranges.back(), value));
    }
    RangeIndex index;
    ASSERT_TRUE(builder.build(arena, index));

    for (uint64_t address = 0; address < 720; ++address) {
      std::vector<std::pair<uint64_t, uint32_t>> expected;
      for (uint32_t value = 0; value < count; ++value) {
        if (ranges[value].contains(address)) expected.emplace_back(ranges[value].start, value);
      }
      std::ranges::sort(expected, std::greater());
      decltype(expected) found;
      index.find(address, [&](const RangeIndex::Entry& entry) {
        found.emplace_back(entry.range.start, entry.value);
        return false;
      });
      ASSERT_EQ(found, expected);
    }
  }
}

}  // namespace
}  // namespace unspool::symbolize
