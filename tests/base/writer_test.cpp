#include "base/writer.hpp"

#include <gtest/gtest.h>

namespace unspool {
namespace {

TEST(Writer, FormatsNumbers) {
  FixedString<80> out;
  out.decimal(UINT64_MAX).character(' ').signed_decimal(INT64_MIN).character(' ').hex(0xab, 4);
  EXPECT_EQ(out.view(), "18446744073709551615 -9223372036854775808 00ab");
}

TEST(Writer, KeepsUntrustedTextAsText) {
  const std::string_view hostile = "é\x1b[2J\xff\xc2\x9b\"";
  FixedString<80> out;
  out.printable(hostile);
  EXPECT_EQ(out.view(), R"(é\x1b[2J\xff\xc2\x9b")");
  out.clear();
  out.json_string(hostile);
  EXPECT_EQ(out.view(), "\"é\\u001b[2J\\ufffd\\u009b\\\"\"");
}

TEST(Writer, SaysWhenAStringWasCut) {
  FixedString<4> out;
  out.text("abc");
  EXPECT_TRUE(out.fits());
  out.text("d");
  EXPECT_FALSE(out.fits());
  EXPECT_STREQ(out.c_str(), "abc");
}

}  // namespace
}  // namespace unspool
