#include <gmock/gmock.h>
#include <sys/mman.h>
#include <unistd.h>

#include "targets.hpp"

namespace unspool::testing {
namespace {

using ::testing::HasSubstr;

/// Stacks with guard regions inside their mapping; see programs/guarded.c for the arguments.
class GuardedStacks : public ::testing::Test {
 protected:
  void SetUp() override {
    constexpr int install_guard = 102;
    if (madvise(nullptr, 0, install_guard) != 0) GTEST_SKIP() << "guard regions need Linux 6.13";
    program_ = build_program(workspace_, "guarded.c");
  }

  std::string core_of(const Words& arguments) const {
    return kernel_core(workspace_, Words{program_} + arguments);
  }

  Workspace workspace_;
  std::string program_;
};

size_t count_whole(const Threads& threads) {
  return std::ranges::count_if(threads, [](const auto& one) {
    return one.second.stop == "end_of_stack" &&
           one.second.functions().find("start") != std::string::npos;
  });
}

std::string heading_of(const std::string& report) { return lines_of(report).at(0); }

TEST_F(GuardedStacks, OnlyTheThreadsOwnGuardIsAnOverflow) {
  const std::pair<Words, const char*> cases[] = {
      {{"overflow", "4", "256", "16"}, "stack overflow"},
      {{"overflow", "4", "256", "16", "64", "24000"}, "stack overflow"},
      {{"above", "4", "256", "16"}, "(not mapped)"},
      {{"above", "4", "256", "16", "64"}, "(not mapped)"},
      {{"below", "4", "256", "16"}, "(not mapped)"}};
  for (const auto& [arguments, cause] : cases) {
    SCOPED_TRACE(::testing::PrintToString(arguments));
    EXPECT_THAT(heading_of(unspool(Words{"run", "--", program_} + arguments).err),
                HasSubstr(cause));
    const std::string core = core_of(arguments);
    EXPECT_THAT(heading_of(unspool({"core", core}).out), HasSubstr(cause));
    // With no files there is no walk to tell where the frames end.
    for (const std::string& file : {core, compress(core)}) {
      EXPECT_THAT(heading_of(unspool({"core", file, "--sysroot", workspace_.root()}).out),
                  HasSubstr(cause));
    }
  }
}

TEST_F(GuardedStacks, ACompressedCoreLosesNoThread) {
  // Deep stacks, shallow ones that are found only through their handlers' frames, and many.
  for (const Words& shape :
       {Words{"60", "10240", "400"}, Words{"60", "2048", "8"}, Words{"1000", "128", "8"}}) {
    const std::string core = core_of(Words{"null"} + shape);
    const std::string expected = unspool({"core", core, "--json"}).out;
    EXPECT_EQ(count_whole(parse_threads(expected)), std::stoul(shape[0]) + 2);
    EXPECT_TRUE(unspool({"core", compress(core), "--json"}).out == expected) << shape[0];
  }
}

TEST_F(GuardedStacks, AreReadUpToTheNextGuardInALiveProcess) {
  const auto child = start({program_, "wait", "200", "128", "40"});
  EXPECT_EQ(count_whole(threads_of({"pid", pid_of(*child)})), 202);
}

// gdb gives up on a mapping at its first guard, and leaves zeros for the rest.
TEST_F(GuardedStacks, AreNotPassedOffAsWholeIfGcoreHasLostThem) {
  const auto child = start({program_, "wait", "4", "256", "16"});
  const std::string core = gcore(workspace_, *child);
  for (const std::string& file : {core, compress(core)}) {
    const Threads threads = threads_of({"core", file});
    ASSERT_EQ(threads.size(), 6);
    EXPECT_EQ(threads.at(child->pid()).stop, "end_of_stack");
    for (const auto& [id, thread] : threads) {
      if (count_whole({{id, thread}}) == 1) continue;
      EXPECT_THAT(thread.problem, HasSubstr("only zeros")) << thread.functions();
    }
  }
}

}  // namespace
}  // namespace unspool::testing
