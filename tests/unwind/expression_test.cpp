#include "dwarf/expression.hpp"

#include <gtest/gtest.h>

#include <vector>

namespace unspool::dwarf {
namespace {

using Program = std::vector<uint8_t>;

/// Register n holds 100 * n, and memory holds its own address plus the size of the read.
Result<uint64_t> run(const Program& program, std::optional<uint64_t> first = std::nullopt) {
  const auto read_register = [](uint64_t column) -> Result<uint64_t> { return column * 100; };
  const auto read_memory = [](uint64_t address, size_t size) -> Result<uint64_t> {
    if (address == 0) return Error{ErrorKind::unreadable, "null"};
    return address + size;
  };
  return evaluate(program, {read_register, read_memory}, first);
}

TEST(Expression, EachOperationComputesItsValue) {
  constexpr uint8_t minus_7[] = {0x09, 0xf9};
  const auto on_minus_7 = [&](uint8_t right, uint8_t op) {
    return Program{minus_7[0], minus_7[1], right, op};
  };
  const std::pair<Program, int64_t> cases[] = {{{0x4f}, 31},
                                               {{0x08, 0xf9}, 249},
                                               {{0x0a, 1, 0x80}, 0x8001},
                                               {{0x0b, 0xfe, 0xff}, -2},
                                               {{0x0c, 0, 0, 0, 0x80}, 0x80000000},
                                               {{0x0d, 0xfd, 0xff, 0xff, 0xff}, -3},
                                               {{0x0e, 1, 0, 0, 0, 0, 0, 0, 1}, 0x100000000000001},
                                               {{0x10, 0x80, 1}, 128},
                                               {{0x11, 0x7f}, -1},
                                               {{0x53}, 300},
                                               {{0x77, 0x78}, 692},
                                               {{0x90, 40}, 4000},
                                               {{0x92, 40, 2}, 4002},
                                               {{0x35, 0x06}, 13},
                                               {{0x35, 0x94, 2}, 7},
                                               {{0x33, 0x12, 0x1e}, 9},
                                               {{0x31, 0x32, 0x13}, 1},
                                               {{0x31, 0x32, 0x14}, 1},
                                               {{0x31, 0x32, 0x33, 0x15, 2}, 1},
                                               {{0x31, 0x35, 0x16, 0x1c}, 4},
                                               {{0x31, 0x32, 0x33, 0x17}, 2},
                                               {{0x31, 0x32, 0x33, 0x17, 0x13, 0x13}, 3},
                                               {on_minus_7(0x96, 0x19), 7},
                                               {{0x37, 0x1f}, -7},
                                               {{0x37, 0x20}, -8},
                                               {{0x37, 0x23, 3}, 10},
                                               {{0x36, 0x33, 0x1a}, 2},
                                               {{0x36, 0x33, 0x21}, 7},
                                               {{0x36, 0x33, 0x27}, 5},
                                               {{0x37, 0x34, 0x1d}, 3},
                                               {on_minus_7(0x32, 0x1b), -3},
                                               {on_minus_7(0x32, 0x22), -5},
                                               {on_minus_7(0x31, 0x24), -14},
                                               {on_minus_7(0x31, 0x25), INT64_MAX - 3},
                                               {on_minus_7(0x31, 0x26), -4},
                                               {on_minus_7(0x31, 0x29), 0},
                                               {on_minus_7(0x31, 0x2a), 0},
                                               {on_minus_7(0x31, 0x2b), 0},
                                               {on_minus_7(0x31, 0x2c), 1},
                                               {on_minus_7(0x31, 0x2d), 1},
                                               {on_minus_7(0x31, 0x2e), 1},
                                               {{0x35, 0x2f, 1, 0, 0x1f}, 5},
                                               {{0x35, 0x31, 0x1c, 0x12, 0x28, 0xfa, 0xff}, 0}};
  for (const auto& [program, expected] : cases) {
    const Result<uint64_t> result = run(program);
    ASSERT_TRUE(result) << testing::PrintToString(program);
    EXPECT_EQ(static_cast<int64_t>(*result), expected) << testing::PrintToString(program);
  }
  EXPECT_EQ(*run({0x23, 8}, 40), 48U);
}

TEST(Expression, BadProgramsAreErrors) {
  const std::pair<Program, ErrorKind> cases[] = {{{}, ErrorKind::malformed},
                                                 {{0x31, 0x22}, ErrorKind::malformed},
                                                 {{0x31, 0x30, 0x1b}, ErrorKind::malformed},
                                                 {{0x31, 0x2f, 9, 0}, ErrorKind::malformed},
                                                 {{0x31, 0x94, 9}, ErrorKind::malformed},
                                                 {Program(65, 0x30), ErrorKind::malformed},
                                                 {{0x2f, 0xfd, 0xff}, ErrorKind::too_large},
                                                 {{0x30, 0x06}, ErrorKind::unreadable},
                                                 {{0x30, 0x30, 0x9c}, ErrorKind::unsupported}};
  for (const auto& [program, kind] : cases) {
    const Result<uint64_t> result = run(program);
    ASSERT_FALSE(result) << testing::PrintToString(program);
    EXPECT_EQ(result.error().kind, kind) << testing::PrintToString(program);
  }
}

}  // namespace
}  // namespace unspool::dwarf
