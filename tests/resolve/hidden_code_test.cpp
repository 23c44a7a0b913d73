// Code whose file the mappings do not name, and code whose unwind tables are in another file.

#include "every_way.hpp"
#include "support/tools.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;

const Texts whole = {{"plain", "in_library, in_program"}};

class HiddenCode : public TestWithParam<std::string> {
 protected:
  void SetUp() override { REQUIRE_TOOL(GetParam()); }

  std::string build(const Words& flags) {
    const Words compile =
        Words{GetParam(), "-O2", "-g", "-D_GNU_SOURCE", "-pthread", program_file("moved.c")} +
        flags;
    const std::string library =
        workspace.build("libmoved.so", compile + Words{"-DLIBRARY", "-shared", "-fPIC"});
    return workspace.build("moved", compile + Words{program_file("cases.c"), library});
  }

  Workspace workspace;
};

TEST_P(HiddenCode, IsFoundWhenItHasBeenMoved) {
  for (const std::string layout : {"-Wl,-z,noseparate-code", "-Wl,-z,separate-code",
                                   "-Wl,-z,noseparate-code,--build-id=none"}) {
    const std::string program = build({layout});
    for (const std::string how : {"anonymous", "file", "all"}) {
      if (how == "all" && layout.ends_with("none")) continue;
      SCOPED_TRACE(layout + " " + how);
      for (const auto& [source, report] : reports_of(workspace, {program, how}))
        EXPECT_EQ(cases_in(report), whole) << source << report;
    }
  }
}

TEST_P(HiddenCode, IsUnwoundByTheDebugFrameOfItsDebugFile) {
  const std::string program =
      build({"-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-Wl,--build-id"});
  const Words files = {program, workspace.path("libmoved.so")};
  for (const std::string& file : files) {
    output_of({"objcopy", "--only-keep-debug", "--compress-debug-sections", file, file + ".debug"});
    output_of({"objcopy", "-S", "--add-gnu-debuglink=" + file + ".debug", file});
  }
  expect_cases(workspace, {program}, whole);

  const auto spinning = start({cases_program(), "become", program}, {{"WAIT=1", "SPIN=1"}});
  const Words pid = {"pid", pid_of(*spinning)};
  EXPECT_EQ(cases_in(unspool(pid).out), whole);

  const Workspace far;
  for (const std::string name : {"moved.debug", "libmoved.so.debug"})
    std::filesystem::rename(workspace.path(name), far.path(name));
  EXPECT_THAT(unspool(pid).out, AnyOf(HasSubstr("guessed"), HasSubstr("stopped")));
  EXPECT_EQ(cases_in(unspool(pid + Words{"--debug-dir", far.root()}).out), whole);
  EXPECT_EQ(
      cases_in(unspool({"core", kernel_core(workspace, {program}), "--debug-dir", far.root()}).out),
      whole);
}

INSTANTIATE_TEST_SUITE_P(Compilers, HiddenCode, Values("gcc", "clang"));

}  // namespace
}  // namespace unspool::testing
