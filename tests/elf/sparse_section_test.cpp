#include "elf/sparse_section.hpp"

#include <gmock/gmock.h>

#include <random>

#include "support/tools.hpp"

namespace unspool::elf {
namespace {

using namespace ::testing;
using unspool::testing::output_of;

constexpr size_t megabyte = size_t{1} << 20;

struct Format {
  std::string name;
  /// Compresses standard input.
  std::string command;
};

void PrintTo(const Format& format, std::ostream* stream) { *stream << format.command; }

class Sparse : public TestWithParam<Format> {
 protected:
  void SetUp() override {
    REQUIRE_TOOL("zstd");
    REQUIRE_TOOL("python3");
    // No part is like another, or all zeros.
    contents = output_of({"seq", "700000"});
    stream = output_of({"sh", "-c", "seq 700000 | " + GetParam().command});
  }

  SparseSection& open() {
    SparseSection* section =
        SparseSection::create({GetParam().name != "zlib", contents.size(), as_bytes(stream)}, arena)
            .value_or(nullptr);
    if (section == nullptr) throw std::runtime_error("the section is not sparse");
    return *section;
  }

  bool gives(SparseSection& section, size_t offset, size_t size) const {
    return section.expand(offset, size, [] {}) &&
           as_text(section.bytes()).substr(offset, size) ==
               std::string_view(contents).substr(offset, size);
  }

  std::string contents;
  std::string stream;
  ScopedArena arena;
};

TEST_P(Sparse, GivesPartsInAnyOrder) {
  SparseSection& section = open();
  EXPECT_TRUE(gives(section, contents.size() - 10, SIZE_MAX));
  EXPECT_TRUE(section.expand(contents.size() + 10, 10, [] {}));
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): to be repeatable.
  for (int round = 0; round < 12; ++round) {
    const size_t offset = random() % contents.size();
    EXPECT_TRUE(gives(section, offset, random() % (round % 4 == 0 ? megabyte : 9000))) << offset;
  }
}

TEST_P(Sparse, KeepsOnlyWhatIsAskedForAndReadsNoFurther) {
  stream.resize(stream.size() * 3 / 4);
  SparseSection& section = open();
  ASSERT_TRUE(gives(section, megabyte / 2, 100));
  const std::string_view kept = as_text(section.bytes());
  EXPECT_EQ(kept.find_first_not_of('\0'), megabyte / 2);
  EXPECT_EQ(kept.find_last_not_of('\0'), megabyte / 2 + 4095);

  const Status past_the_cut = section.expand(contents.size() - 1, 1, [] {});
  ASSERT_FALSE(past_the_cut);
  EXPECT_STREQ(past_the_cut.error().message, codecs::corrupt.message);
  EXPECT_TRUE(gives(section, megabyte / 2, 100));
}

TEST_P(Sparse, ReadsTheStreamAFewTimesAtMostInTheWorstOrder) {
  SparseSection& section = open();
  size_t reports = 0;
  for (size_t end = contents.size(); end > 0; end -= std::min<size_t>(end, 20000)) {
    ASSERT_TRUE(section.expand(end - 1, 1, [&] { ++reports; }));
    ASSERT_EQ(section.bytes()[end - 1], contents[end - 1]);
  }
  // It reports at most once for each block of 256 KiB that it reads.
  EXPECT_LT(reports, 3 * contents.size() / (megabyte / 4));
  EXPECT_TRUE(gives(section, 0, SIZE_MAX));
}

const Format formats[] = {
    {"zlib",
     "python3 -c 'import sys, zlib; sys.stdout.buffer.write(zlib.compress(sys.stdin.buffer.read(), "
     "1))'"},
    {"zstd", "zstd -1 --zstd=wlog=17"},
    // As lld writes it.
    {"zstd_frames", "split -b 1M --filter='zstd -1 --zstd=wlog=17'"},
    {"zstd_wider_frame", "{ head -c 1M | zstd -1 --zstd=wlog=17; zstd -1 --zstd=wlog=21; }"},
};

INSTANTIATE_TEST_SUITE_P(Formats, Sparse, ValuesIn(formats),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace unspool::elf
