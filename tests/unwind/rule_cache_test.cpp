#include "unwind/rule_cache.hpp"

#include <gtest/gtest.h>

#include <random>
#include <thread>

namespace unspool::unwind {
namespace {

using enum AddressKind;

constexpr Address text = 0x7f12'3400'0000;

uint32_t value_for(Address pc, AddressKind kind) {
  const auto hash =
      static_cast<uint32_t>((pc * 2 + (kind == interrupted ? 1 : 0)) * 0x9e3779b97f4a7c15 >> 42);
  return RuleCache::spread(hash | 1U << 23);
}

class RuleCacheTest : public testing::Test {
 protected:
  ~RuleCacheTest() override { cache.release(); }
  void insert(Address pc, AddressKind kind = return_address) {
    cache.insert({pc, kind}, value_for(pc, kind));
  }
  uint32_t find(Address pc, AddressKind kind = return_address) const {
    return cache.view().find({pc, kind});
  }

  RuleCache cache;
};

TEST_F(RuleCacheTest, OnlyTheVeryKeyMatches) {
  EXPECT_EQ(find(0), 0U);
  insert(text);
  EXPECT_EQ(find(text), value_for(text, return_address));
  EXPECT_EQ(find(text, interrupted), 0U);
  EXPECT_EQ(find(0), 0U);
  for (unsigned bit = 0; bit < 64; ++bit) EXPECT_EQ(find(text ^ uint64_t{1} << bit), 0U) << bit;
}

TEST_F(RuleCacheTest, GrowsToHoldALargeProgram) {
  constexpr size_t sites = 300'000;
  for (size_t site = 0; site < sites; ++site) insert(text + site * 48);
  size_t found = 0;
  for (size_t site = 0; site < sites; ++site)
    found += find(text + site * 48) == value_for(text + site * 48, return_address);
  EXPECT_GT(found, sites * 95 / 100);
}

TEST_F(RuleCacheTest, ErasesARangeAndTheReturnAddressJustPastIt) {
  // A small range is erased address by address, and a large one slot by slot.
  for (const Address end : {text + 0x20, text + 0x10'0000}) {
    for (const AddressKind kind : {return_address, interrupted}) {
      for (const Address pc : {text - 1, text, end - 1, end, end + 1}) insert(pc, kind);
      cache.erase({text, end});
      EXPECT_NE(find(text - 1, kind), 0U);
      EXPECT_EQ(find(text, kind), 0U);
      EXPECT_EQ(find(end - 1, kind), 0U);
      EXPECT_EQ(find(end, kind) != 0, kind == interrupted);
      EXPECT_NE(find(end + 1, kind), 0U);
    }
  }
}

TEST_F(RuleCacheTest, ErasesUnloadableValuesWhicheverSlotTheyHave) {
  // All of these have the same first choice of slot.
  const auto pc_of = [](uint32_t index) { return text + 8 + (Address{index} << 24); };
  const auto value_of = [](uint32_t index) {
    return index | (index % 2 == 0 ? RuleCache::needs_confirming_bit : 0);
  };
  constexpr uint32_t count = 40;
  constexpr uint32_t kept = 20;
  for (uint32_t index = 1; index <= count; ++index)
    cache.insert({pc_of(index), return_address}, value_of(index));
  cache.erase_unloadable([&](Address call) { return call == pc_of(kept) - 1; });
  for (uint32_t index = 1; index <= count; ++index)
    EXPECT_EQ(find(pc_of(index)), index % 2 != 0 || index == kept ? value_of(index) : 0) << index;
}

TEST_F(RuleCacheTest, ThreadsNeverSeeAnotherKeysValue) {
  const auto churn = [&](unsigned seed) {
    std::mt19937 random(seed);
    for (int round = 0; round < 200'000; ++round) {
      const Address pc = text + random() % 100'000 * 7;
      const AddressKind kind = random() % 2 == 0 ? interrupted : return_address;
      const uint32_t value = find(pc, kind);
      ASSERT_TRUE(value == 0 || value == value_for(pc, kind));
      if (value == 0) insert(pc, kind);
    }
  };
  const std::jthread other(churn, 1);
  churn(2);
}

}  // namespace
}  // namespace unspool::unwind
