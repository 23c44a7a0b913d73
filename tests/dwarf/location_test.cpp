#include <gmock/gmock.h>

#include "dwarf/literal_inputs.hpp"
#include "dwarf/location_lists.hpp"

namespace unspool::dwarf {
namespace {

using Code = std::vector<uint8_t>;

/// "@ADDRESS", the number in `size` bytes from `offset` on, or why there is none.
std::string found(const Code& code, uint64_t offset = 0, size_t size = 8) {
  LiteralInputs inputs;
  const Contents contents = locate(code, inputs);
  if (contents.address()) return "@" + std::to_string(*contents.address());
  int64_t number = 0;
  const Status status = contents.read(inputs, offset, {reinterpret_cast<uint8_t*>(&number), size});
  return status ? std::to_string(number) : status.error().message;
}

TEST(Location, IsInMemoryInARegisterOrComputed) {
  EXPECT_EQ(found({}), "optimized out");
  EXPECT_EQ(found({0x91, 0x78}), "@28664");
  EXPECT_EQ(found({0x9c}), "@28688");
  EXPECT_EQ(found({0x03, 1, 0, 0, 0, 0, 0, 0, 0}), "@65537");
  EXPECT_EQ(found({0xa1, 2}), "@65552");
  EXPECT_EQ(found({0x52}), "514");
  EXPECT_EQ(found({0x90, 64}), "16448");
  EXPECT_EQ(found({0x72, 3, 0x9f}), "517");
  EXPECT_EQ(found({0x9e, 2, 1, 1}, 0, 2), "257");
  EXPECT_EQ(found({0x9e, 2, 1, 1}, 0, 4), "optimized out");
}

TEST(Location, LosesOnlyThePieceThatCannotBeHad) {
  const Code pieces{0x51, 0x93, 2, 0x79, 0, 0x06, 0x9f, 0x93, 2, 0x93, 1, 0x71, 4, 0x93, 1};
  EXPECT_EQ(found(pieces, 0, 2), "257");
  EXPECT_EQ(found(pieces, 2, 2), "lost");
  EXPECT_EQ(found(pieces, 0, 4), "lost");
  EXPECT_EQ(found(pieces, 5, 1), "5");
  EXPECT_EQ(found({0x53, 0x9d, 4, 8, 0x35, 0x9f, 0x9d, 4, 0}, 0, 1), std::to_string(0x53));
  EXPECT_EQ(found({0x53, 0x9d, 4, 0}, 0, 1), "optimized out");
}

TEST(Location, AsksTheCallerForWhatItPassed) {
  EXPECT_EQ(found({0xa3, 1, 0x55, 0x23, 1, 0x9f}), "1006");
  EXPECT_EQ(found({0xf3, 1, 0x59, 0x9f}), "lost");
  EXPECT_EQ(found({0xfa, 7, 0, 0, 0, 0x9f}), "2007");
  EXPECT_EQ(found({0xa3, 3, 0x75, 0, 0x06, 0x9f}), "optimized out");
  // Twice a double, as an integer.
  EXPECT_EQ(found({0xa3, 3, 0xa5, 17, 0x28, 0x12, 0x22, 0xa8, 0x18, 0x9f}), "5");
}

TEST(Location, CountsWithTheTypesOfItsNumbers) {
  EXPECT_EQ(found({0x08, 0xfe, 0xa8, 0x11, 0xa8, 0x18, 0x9f}), "-2");
  EXPECT_EQ(found({0x09, 0xfe, 0xa8, 0x01, 0xa8, 0x18, 0x9f}), "254");
  EXPECT_EQ(found({0xa4, 0x01, 1, 200, 0x12, 0x22, 0x9f}), "144");
  EXPECT_EQ(found({0x09, 0xff, 0xa8, 0x08, 0x31, 0xa8, 0x08, 0x2b, 0x9f}), "1");
  EXPECT_EQ(found({0x09, 0xf9, 0xa8, 0x14, 0x34, 0xa8, 0x14, 0x1d, 0x9f}), "-3");
  EXPECT_EQ(found({0x33, 0xa8, 0x24, 0x1f, 0x9f}, 0, 4),
            std::to_string(std::bit_cast<uint32_t>(-3.0F)));
}

TEST(Location, SaysWhyItFails) {
  EXPECT_EQ(found({0x30, 0x06, 0x9f}), "unreadable");
  EXPECT_EQ(found({0x31, 0x79, 0, 0x1b, 0x9f}), "lost");
  EXPECT_EQ(found({0x22}), "invalid DWARF expression");
  EXPECT_EQ(found({0x2f, 0xfd, 0xff}), "DWARF expression runs too long");
  EXPECT_EQ(found({0x30, 0x9b}), "thread-local");
  EXPECT_EQ(found({0x55, 0xf0}), "optimized out");
}

/// With one-byte addresses and a base address of 0x20. Each expression is one byte.
int expression_at(uint16_t version, bool is_split, const Code& list, FileAddress address,
                  bool is_entry = false) {
  const uint8_t addresses[] = {0x80, 0x90};
  const DebugSections sections{.addr = addresses};
  const Unit unit{.sections = &sections,
                  .header = {.encoding = {version, 1}},
                  .is_split = is_split,
                  .base_address = 0x20};
  const Result<Location> found =
      find_location(unit, list, {Form::sec_offset, 0}, address, is_entry);
  return !found ? -1 : found->expression.empty() ? 0 : found->expression.front();
}

TEST(LocationList, HasEveryKindOfItem) {
  const Code list{4, 1, 1,   1, 'e', 9, 0, 0,   4, 1,    2, 1, 'a', 1, 1, 4,   1,
                  2, 1, 'b', 2, 0,   1, 1, 'c', 8, 0x50, 2, 1, 'd', 5, 1, 'z', 0};
  for (const auto& [address, letter] :
       {std::pair{0x21U, 'a'}, {0x91, 'b'}, {0x8f, 'c'}, {0x51, 'd'}, {0x22, 'z'}})
    EXPECT_EQ(expression_at(5, false, list, address), letter);
  EXPECT_EQ(expression_at(5, false, list, 0x21, true), 'e');
  EXPECT_EQ(expression_at(4, false, {1, 2, 1, 0, 'a', 0xff, 0x40, 0, 2, 1, 0, 'b', 0, 0}, 0x41),
            'b');
  EXPECT_EQ(expression_at(4, true, {3, 1, 4, 0, 0, 0, 1, 0, 'a', 0}, 0x93), 'a');
  EXPECT_EQ(expression_at(4, true, {3, 1, 4, 0, 0, 0, 1, 0, 'a', 0}, 0x94), 0);
  EXPECT_EQ(expression_at(5, false, {4, 1, 2, 1, 'a'}, 0x30), -1);
  EXPECT_EQ(expression_at(5, false, {77, 0}, 0x30), -1);
}

}  // namespace
}  // namespace unspool::dwarf
