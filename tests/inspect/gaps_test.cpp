// Modules that lie between the segments of another.

#include <gmock/gmock.h>

#include "targets.hpp"

namespace unspool::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

/// Checks the reports of a crash, of its saved form, of its core and of the waiting process.
void expect_frames(const Workspace& workspace, const Words& command, const std::string& callers) {
  const auto with = [&](const std::string& mode) {
    return Words{command[0], mode} + Words(command.begin() + 1, command.end());
  };
  const auto is_whole = AllOf(ContainsRegex(" in innermost at " + callers + " in main at "),
                              Not(HasSubstr("guessed")), Not(HasSubstr("stopped")));
  const auto is_whole_from_vdso = AllOf(is_whole, ContainsRegex("#0 [^\n]*vdso"));
  const std::string folder = workspace.path("reports");
  std::filesystem::create_directory(folder);
  EXPECT_THAT(run(with("fault"), {.environment = {"UNSPOOL_REPORT_DIR=" + folder}}).err,
              is_whole_from_vdso);
  EXPECT_THAT(unspool({"symbolize", std::filesystem::directory_iterator(folder)->path()}).out,
              is_whole_from_vdso);
  EXPECT_THAT(unspool({"core", kernel_core(workspace, with("fault"))}).out, is_whole_from_vdso);
  EXPECT_THAT(unspool({"pid", pid_of(*start(with("wait")))}).out, is_whole);
}

std::string build_gaps(const Workspace& workspace, const std::string& name, const Words& flags) {
  return workspace.build(name,
                         {"gcc", "-O1", "-g", "-I" + source_path("include"),
                          source_path("tests/inspect/programs/gaps.c")},
                         flags);
}

TEST(Gaps, MayHoldTheVdso) {
  const Workspace workspace;
  // The kernel maps such a program first, and then the vDSO into the highest gap that fits.
  const std::string program =
      build_gaps(workspace, "gaps",
                 {"-static-pie", "-Wl,-z,max-page-size=0x10000", staged_path("lib/libunspool.a")});
  expect_frames(workspace, {program}, ".*");
}

TEST(Gaps, MayHoldALibrary) {
  const Workspace workspace;
  // The loader puts a library at the address that it was linked for, if that is free.
  const std::string plugin = build_gaps(
      workspace, "plugin.so", {"-DPLUGIN", "-shared", "-fPIC", "-Wl,-Ttext-segment=0x500000"});
  const std::string program = build_gaps(
      workspace, "gaps",
      Words{"-DWITH_PLUGIN", "-no-pie", "-Wl,-z,separate-code,-z,max-page-size=0x200000"} +
          unspool_flags());
  expect_frames(workspace, {program, plugin}, ".* in in_the_gap at .*");
}

}  // namespace
}  // namespace unspool::testing
