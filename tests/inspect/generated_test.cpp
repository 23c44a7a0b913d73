// Code that a JIT has registered is crossed whichever way a report is made.

#include <gmock/gmock.h>

#include "targets.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;

void expect_whole_reports(const Words& flags, const Words& ways) {
  const Workspace workspace;
  const std::string program = workspace.build(
      "generated",
      {"gcc", "-std=gnu2x", "-D_GNU_SOURCE", "-O2", "-g", "-fno-optimize-sibling-calls",
       "-I" + source_path("tests"), "-I" + source_path("include/unspool/compat"),
       source_path("tests/inspect/programs/generated.c")},
      flags);
  for (const std::string& way : ways) {
    SCOPED_TRACE(way);
    const std::string name = way == "regions" ? "generated" : "[?][?]";
    const auto is_whole = AllOf(ContainsRegex(" in innermost at .* in " + name +
                                              " .* in enter_generated_code at .* in main at "),
                                Not(HasSubstr("guessed")), Not(HasSubstr("stopped")));
    EXPECT_THAT(run({staged_path("bin/unspool"), "run", program, "abort", way},
                    {.directory = workspace.root()})
                    .err,
                is_whole);
    EXPECT_THAT(unspool({"pid", pid_of(*start({program, "wait", way}))}).out, is_whole);
    EXPECT_THAT(unspool({"core", kernel_core(workspace, {program, "abort", way})}).out, is_whole);
  }
}

TEST(RegisteredCode, IsCrossedInACrashAndByPidAndCore) {
  const std::string ours = staged_path("lib/unspool");
  expect_whole_reports({"-L" + ours, "-Wl,-rpath," + ours, "-lunwind"},
                       {"regions", "table", "section"});
}

TEST(RegisteredCode, IsFoundInTheOriginalLibunwindToo) {
  expect_whole_reports({"-lunwind"}, {"table"});
  expect_whole_reports({"-no-pie", "-l:libunwind.a", "-llzma"}, {"table", "regions"});
}

}  // namespace
}  // namespace unspool::testing
