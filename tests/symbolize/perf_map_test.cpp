#include "symbolize/perf_map.hpp"

#include <gmock/gmock.h>

#include "support/workspace.hpp"

namespace unspool::symbolize {
namespace {

class PerfMaps : public ::testing::Test {
 protected:
  void write(const std::string& text) const { testing::write_file(workspace.path("map"), text); }

  std::string at(Address address) {
    const auto file = sys::File::open(workspace.path("map").c_str());
    return map.find(*file, address, arena).value_or({}).name.data();
  }

  testing::Workspace workspace;
  ScopedArena arena;
  PerfMap map;
};

TEST_F(PerfMaps, SkipBadLinesAndLetLaterOnesWin) {
  write("1010 10 early\nnonsense\n\n10 zz bad\n0x1000 0X0 bad\n1000 4A late one\r\n2000 10\n");
  EXPECT_EQ(at(0x1010), "late one");
  EXPECT_EQ(at(0x1049), "late one");
  EXPECT_EQ(at(0x104a), "");
  EXPECT_EQ(at(0x2000), "");
}

TEST_F(PerfMaps, WaitForAHalfWrittenLine) {
  write("1000 10 first\n2000 10 sec");
  EXPECT_EQ(at(0x2000), "");
  write("1000 10 first\n2000 10 second\n");
  EXPECT_EQ(at(0x2000), "second");
  EXPECT_EQ(at(0x1000), "first");
}

TEST_F(PerfMaps, NoticeAFileThatWasWrittenAnew) {
  write("1000 10 first\n");
  EXPECT_EQ(at(0x1000), "first");
  write("3000 10 another and longer\n");
  EXPECT_EQ(at(0x1000), "");
  EXPECT_EQ(at(0x3000), "another and longer");
}

}  // namespace
}  // namespace unspool::symbolize
