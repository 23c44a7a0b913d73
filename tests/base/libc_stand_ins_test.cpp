#include "base/libc_stand_ins.hpp"

#include <gtest/gtest.h>

#include <climits>
#include <cstring>

namespace unspool::stand_in {
namespace {

TEST(LibcStandIns, BlocksKeepTheirContentsAsTheyGrow) {
  auto* block = static_cast<char*>(reallocate(nullptr, 6));
  std::memcpy(block, "kept.", 6);
  block = static_cast<char*>(reallocate(block, 1 << 20));
  block[(1 << 20) - 1] = 1;
  EXPECT_STREQ(block, "kept.");
  EXPECT_EQ(reallocate(block, SIZE_MAX), nullptr);
  release(block);
  release(nullptr);
  EXPECT_EQ(allocate(SIZE_MAX - 1), nullptr);
  EXPECT_EQ(allocate_zeroed(SIZE_MAX / 2 + 2, 2), nullptr);
}

TEST(LibcStandIns, NumbersArePrintedAsTheCLibraryPrintsThem) {
  char text[64];
  EXPECT_EQ(print(text, "%d", INT_MIN), 11);
  EXPECT_STREQ(text, "-2147483648");
  print_checked(text, 1, sizeof text, "<%lu %lx>", ULONG_MAX, 0xfedcba9876UL);
  EXPECT_STREQ(text, "<18446744073709551615 fedcba9876>");
  EXPECT_EQ(print_at_most_checked(text, 4, 1, sizeof text, "%u", 123456U), 6);
  EXPECT_STREQ(text, "123");
}

}  // namespace
}  // namespace unspool::stand_in
