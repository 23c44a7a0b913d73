#include "every_way.hpp"
#include "support/tools.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;

TEST(LlvmsJits, GiveUnwindTablesNamesAndLines) {
  REQUIRE_TOOL("clang");
  REQUIRE_TOOL("lli");
  const Workspace workspace;
  const std::string code = workspace.build(
      "jitted.ll", {"clang", "-O2", "-g", "-S", "-emit-llvm", program_file("jitted.c")});
  const Words lli = {"/usr/bin/env", "LLVM_DISABLE_SYMBOLIZATION=1", "lli"};
  for (const Words& kind : {Words{"--jit-kind=orc"}, Words{"--jit-kind=mcjit"},
                            Words{"--jit-kind=orc", "--jit-linker=jitlink"}}) {
    for (const auto& [source, report] : reports_of(workspace, lli + kind + Words{code})) {
      SCOPED_TRACE(kind.back() + " in " + source + "\n" + report);
      EXPECT_THAT(cases_in(report)["jit"], StartsWith("inlined [inlined], inner"));
      EXPECT_THAT(report, AllOf(HasSubstr("__libc_start_main"), Not(HasSubstr("guessed"))));
    }
  }
}

class SmallJit : public TestWithParam<std::string> {
 protected:
  void SetUp() override { REQUIRE_TOOL(GetParam()); }

  std::string build(const Words& flags = {}) {
    return workspace.build(
        "small_jit",
        Words{GetParam(), "-std=gnu2x", "-D_GNU_SOURCE", "-O2", "-g", "-w", "-pthread",
              "-I" + source_path("tests"), "-I" + source_path("include/unspool/compat"),
              program_file("small_jit.c"), program_file("cases.c")},
        flags);
  }

  void expect_libgccs_records_read(const Words& flags) {
    const std::string program = build(flags);
    for (const std::string how : {"libgcc", "searched"}) {
      for (const auto& [source, report] : reports_of(workspace, {program, how})) {
        EXPECT_THAT(cases_in(report)["jit"], StartsWith("???")) << how << " in " << source;
        EXPECT_THAT(report, AllOf(Not(HasSubstr("guessed")), Not(HasSubstr("stopped"))));
      }
    }
  }

  Workspace workspace;
};

TEST_P(SmallJit, IsReadInTheLayoutsOfLuaJitAndWasmtime) {
  const std::string program = build();
  for (const std::string how : {"luajit", "wasmtime"})
    expect_cases(workspace, {program, how}, {{"jit", "trace_1?"}});
  const std::string core = compress(kernel_core(workspace, {program, "luajit"}));
  EXPECT_EQ(cases_in(unspool({"core", core}).out)["jit"], "trace_1?");
}

TEST_P(SmallJit, IsCrossedByWhatItHasGivenToLibgcc) {
  expect_libgccs_records_read({});
  expect_libgccs_records_read({"-static-libgcc"});
  // scripts/check-runtimes names the folder of one that keeps them in a tree.
  if (const char* folder = std::getenv("UNSPOOL_TEST_LIBGCC"))
    expect_libgccs_records_read({std::string("-Wl,-rpath,") + folder});
}

TEST_P(SmallJit, LosesOnlyItsOwnFramesToADamagedList) {
  for (const auto& [source, report] : reports_of(workspace, {build(), "damaged"}))
    EXPECT_THAT(report, AllOf(HasSubstr(" in stop_here"), HasSubstr(" in _start"),
                              Not(HasSubstr("trace_1"))))
        << source;
}

TEST_P(SmallJit, IsNamedAnewInEachSample) {
  const auto child = start({cases_program(), "become", build(), "changing"});
  const std::string stacks =
      unspool({"pid", pid_of(*child), "--folded", "--samples", "60", "--interval", "2"}).out;
  EXPECT_THAT(stacks, AllOf(HasSubstr("trace_1;first_turn"), HasSubstr("trace_2;second_turn")));
  EXPECT_THAT(stacks,
              Not(AnyOf(HasSubstr("trace_2;first_turn"), HasSubstr("trace_1;second_turn"))));
}

INSTANTIATE_TEST_SUITE_P(Compilers, SmallJit, Values("gcc", "clang"));

}  // namespace
}  // namespace unspool::testing
