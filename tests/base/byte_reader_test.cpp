#include "base/byte_reader.hpp"

#include <gtest/gtest.h>

namespace unspool {
namespace {

TEST(ByteReader, ReadsBothByteOrders) {
  const uint8_t bytes[] = {1, 2, 3, 4, 5};
  ByteReader little(bytes);
  EXPECT_EQ(little.u16(), 0x0201);
  EXPECT_EQ(little.sized(3), 0x050403);
  ByteReader big(bytes, std::endian::big);
  EXPECT_EQ(big.u16(), 0x0102);
  EXPECT_EQ(big.sized(3), 0x030405);
}

TEST(ByteReader, ReadsLeb128) {
  const uint8_t bytes[] = {0xb9, 0x64, 0xff, 0x7e, 0x80};
  ByteReader reader(bytes);
  EXPECT_EQ(reader.uleb128(), 12857);
  EXPECT_EQ(reader.sleb128(), -129);
  EXPECT_TRUE(reader.ok());
  EXPECT_EQ(reader.uleb128(), 0);
  EXPECT_FALSE(reader.ok());
}

TEST(ByteReader, StaysFailedAfterAReadPastTheEnd) {
  const uint8_t bytes[] = {'a', 'b'};
  ByteReader reader(bytes);
  EXPECT_EQ(reader.string(), "");
  reader.seek(0);
  EXPECT_EQ(reader.u8(), 0);
  EXPECT_FALSE(reader.ok());
}

}  // namespace
}  // namespace unspool
