#include "base/page_set.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <thread>
#include <vector>

namespace unspool {
namespace {

constexpr uint64_t page = sys::min_page_size;

AddressRange pages(Address base, uint64_t first, uint64_t count) {
  return {base + first * page, base + (first + count) * page};
}

TEST(PageSet, ARangeStandsForThePagesWhoseFirstByteItHolds) {
  static constinit PageSet set;
  ASSERT_TRUE(set.insert({page + 1, 3 * page + 1}));
  EXPECT_FALSE(set.contains(pages(0, 1, 1)));
  EXPECT_TRUE(set.contains(pages(0, 2, 2)));
  EXPECT_FALSE(set.contains(pages(0, 4, 1)));
}

TEST(PageSet, RefusesAddressesPastItsLimit) {
  static constinit PageSet set;
  const Address last = PageSet::address_limit - page;
  ASSERT_TRUE(set.insert(pages(last, 0, 1)));
  EXPECT_EQ(set.end_of_run(last), PageSet::address_limit);
  EXPECT_FALSE(set.insert(pages(last, 0, 2)));
  EXPECT_FALSE(set.contains(pages(last, 0, 2)));
  EXPECT_FALSE(set.contains({UINT64_MAX - page, UINT64_MAX}));
}

TEST(PageSet, AgreesWithAPlainSetAcrossTheBordersOfItsTables) {
  static constinit PageSet set;
  constexpr uint64_t size = 600;
  constexpr Address base = (Address{1} << 46) - size / 2 * page;
  std::vector<bool> plain(size + 1);
  const auto run_from = [&](uint64_t first) {
    return static_cast<uint64_t>(
               std::find(plain.begin() + static_cast<ptrdiff_t>(first), plain.end(), false) -
               plain.begin()) -
           first;
  };
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    const uint64_t first = random() % size;
    const uint64_t count =
        1 + random() % std::min<uint64_t>(size - first, round % 2 == 0 ? 4 : 200);
    ASSERT_EQ(set.contains(pages(base, first, count)), run_from(first) >= count);
    const auto from = plain.begin() + static_cast<ptrdiff_t>(first);
    ASSERT_EQ(set.overlaps(pages(base, first, count)),
              std::count(from, from + static_cast<ptrdiff_t>(count), true) != 0);
    const uint64_t run = (set.end_of_run(base + first * page) - base) / page - first;
    ASSERT_LE(run, run_from(first));
    ASSERT_GE(run, std::min<uint64_t>(run_from(first), 64));

    const bool adds = random() % 3 != 0;
    if (adds) {
      ASSERT_TRUE(set.insert(pages(base, first, count)));
    } else {
      set.erase(pages(base, first, count));
    }
    std::fill_n(plain.begin() + static_cast<ptrdiff_t>(first), count, adds);
  }
}

TEST(PageSet, ThreadsDoNotDisturbEachOthersNeighbouringPages) {
  static constinit PageSet set;
  const auto churn = [](uint64_t own_page) {
    const AddressRange own = pages(Address{1} << 40, own_page, 1);
    for (int round = 0; round < 100'000; ++round) {
      ASSERT_TRUE(set.insert(own) && set.contains(own));
      set.erase(own);
      ASSERT_FALSE(set.contains(own));
    }
  };
  const std::jthread other(churn, 1);
  churn(2);
}

}  // namespace
}  // namespace unspool
