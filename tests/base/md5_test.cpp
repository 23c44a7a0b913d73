#include "base/md5.hpp"

#include <gtest/gtest.h>

#include "base/writer.hpp"
#include "support/process.hpp"

namespace unspool {
namespace {

TEST(Md5, EqualsMd5sumsAroundEachBlocksEnd) {
  for (const size_t size : {0U, 1U, 55U, 56U, 63U, 64U, 65U, 119U, 120U, 128U, 100000U}) {
    std::string text;
    while (text.size() < size) text += static_cast<char>(text.size() * 37 + size);
    FixedString<64> digest;
    digest.hex_bytes(md5_of(as_bytes(text))).text("  -\n");
    EXPECT_EQ(digest.view(), testing::output_of({"md5sum"}, {.input = text})) << size;
  }
}

}  // namespace
}  // namespace unspool
