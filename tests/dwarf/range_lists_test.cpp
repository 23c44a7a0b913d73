#include "dwarf/range_lists.hpp"

#include <gmock/gmock.h>

namespace unspool::dwarf {
namespace {

using Ranges = std::vector<AddressRange>;

/// With one-byte addresses, code from 0x10 to 0xf0 and a base address of 0x20.
std::optional<Ranges> ranges_in(uint16_t version, const std::vector<uint8_t>& list) {
  const uint8_t addresses[] = {0x80, 0x90};
  const DebugSections sections{.addr = addresses, .ranges = list, .rnglists = list};
  const Unit unit{
      .sections = &sections, .header = {.encoding = {version, 1}}, .base_address = 0x20};
  Ranges found;
  const Status status = RangeReader({0x10, 0xf0})
                            .read(unit, {.ranges = {Form::sec_offset, 0}}, [&](AddressRange range) {
                              found.push_back(range);
                              return Status();
                            });
  return status ? std::optional(found) : std::nullopt;
}

TEST(RangeLists, ReadEveryKindOfEntry) {
  EXPECT_EQ(ranges_in(5, {4, 1, 2, 0}), (Ranges{{0x21, 0x22}}));
  EXPECT_EQ(ranges_in(5, {1, 1, 4, 1, 2, 5, 0x40, 4, 1, 2, 0}),
            (Ranges{{0x91, 0x92}, {0x41, 0x42}}));
  EXPECT_EQ(ranges_in(5, {2, 0, 1, 3, 1, 4, 0}), (Ranges{{0x80, 0x90}, {0x90, 0x94}}));
  EXPECT_EQ(ranges_in(5, {6, 0x30, 0x38, 7, 0x50, 8, 0}), (Ranges{{0x30, 0x38}, {0x50, 0x58}}));
  EXPECT_EQ(ranges_in(4, {1, 2, 0xff, 0x40, 0, 2, 0, 0}), (Ranges{{0x21, 0x22}, {0x40, 0x42}}));
}

TEST(RangeLists, LeaveOutDiscardedCode) {
  EXPECT_EQ(ranges_in(5, {7, 0, 0x70, 7, 0xff, 1, 5, 0, 4, 0x30, 0x40, 6, 0x30, 0x30, 0}),
            Ranges{});
}

TEST(RangeLists, RefuseToReadOneListOverAndOver) {
  const uint8_t list[] = {4, 1, 2, 4, 3, 4, 0};
  const DebugSections sections{.rnglists = list};
  const Unit unit{.sections = &sections, .header = {.encoding = {5, 8}}};
  RangeReader reader({0, 16});
  const auto read = [&] {
    return reader.read(unit, {.ranges = {Form::sec_offset, 0}},
                       [](AddressRange) { return Status(); });
  };
  EXPECT_TRUE(read());
  EXPECT_TRUE(read());
  EXPECT_FALSE(read());
}

TEST(RangeLists, ReportDamage) {
  EXPECT_EQ(ranges_in(5, {4, 1, 2}), std::nullopt);
  EXPECT_EQ(ranges_in(5, {8, 0}), std::nullopt);
  EXPECT_EQ(ranges_in(4, {1, 2, 3}), std::nullopt);
}

}  // namespace
}  // namespace unspool::dwarf
