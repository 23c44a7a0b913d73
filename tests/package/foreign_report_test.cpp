// A report that is saved on the target, and read on the build machine.

#include "package/programs.hpp"

// A cross build names the command that it has built for this machine.
#ifndef UNSPOOL_HOST_COMMAND
#define UNSPOOL_HOST_COMMAND "unspool"
#endif

namespace unspool::testing {
namespace {

namespace fs = std::filesystem;

TEST(ForeignReport, IsNamedFromTheFilesUnderASysroot) {
  const Workspace workspace;
  const std::string program = workspace.build(
      "crashes", target_gcc() + Words{"-g", "-Wl,--build-id", consumer_source("crashes.c")},
      unspool_flags());
  const fs::path copy = workspace.path("sysroot") + program;
  fs::create_directories(copy.parent_path());
  fs::copy_file(program, copy);
  workspace.build("crashes", {"llvm-strip", copy});

  fs::create_directory(workspace.path("reports"));
  const Outcome crash = run(on_target({program}),
                            {.environment = {"UNSPOOL_REPORT_DIR=" + workspace.path("reports")}});
  ASSERT_EQ(crash.signal, SIGSEGV) << crash;
  EXPECT_THAT(crash.err, Not(::testing::HasSubstr("poke")));

  const fs::path report = *fs::directory_iterator(workspace.path("reports"));
  EXPECT_THAT(read_file(report), ::testing::HasSubstr("\"aarch64\""));
  const std::string text = output_of(
      {UNSPOOL_HOST_COMMAND, "symbolize", "--sysroot", workspace.path("sysroot"), report});
  EXPECT_THAT(text, ::testing::ContainsRegex("#0 .* in poke at [^ ]*crashes.c:16"));
  EXPECT_THAT(text, ::testing::ContainsRegex("#1 .* in main at [^ ]*crashes.c:25"));
}

}  // namespace
}  // namespace unspool::testing
