// Sleeping threads whose frames are not what they first seem.

#include <gmock/gmock.h>

#include "targets.hpp"

namespace unspool::testing {
namespace {

using ::testing::HasSubstr;

class OddSleeper : public ::testing::Test {
 protected:
  Workspace workspace;
  const std::string program = build_program(
      workspace, "odd_sleeper.c",
      {"-fno-omit-frame-pointer", "-no-pie", "-Wl,-z,separate-code,-z,max-page-size=0x200000",
       source_path("tests/unwind/programs/planted.S")});
};

TEST_F(OddSleeper, IsWalkedPastAPushedWord) {
  const auto child = start({program, "pushed"});
  ASSERT_TRUE(eventually([&] { return status_of(child->pid(), "State").starts_with('S'); }));
  EXPECT_THAT(threads_of({"pid", pid_of(*child)}).at(child->pid()).functions(),
              HasSubstr("call_above_word qsort main "));
}

#ifdef __x86_64__
TEST_F(OddSleeper, HasGeneratedCodeInAGapNamed) {
  const auto child = start({program, "in-gap"});
  const std::string functions = threads_of({"pid", pid_of(*child)}).at(child->pid()).functions();
  std::filesystem::remove("/tmp/perf-" + pid_of(*child) + ".map");
  EXPECT_THAT(functions, HasSubstr("wait_here generated run_in_gap "));
}
#endif

TEST_F(OddSleeper, HasPluginsWithoutBuildIdsToldApart) {
  Words command{program, "in-turn"};
  for (const std::string name : {"apple", "lemon"}) {
    command.push_back(build_program(workspace, "odd_sleeper.c",
                                    {"-shared", "-fPIC", "-Wl,--build-id=none", "-DNAME=" + name},
                                    name));
  }
  const auto child = start(command);
  const std::string stacks =
      unspool({"pid", pid_of(*child), "--samples", "60", "--interval", "5", "--folded"}).out;
  EXPECT_THAT(stacks, HasSubstr(";to_apple;visit;enter;apple;"));
  EXPECT_THAT(stacks, HasSubstr(";to_lemon;visit;enter;lemon;"));
}

}  // namespace
}  // namespace unspool::testing
