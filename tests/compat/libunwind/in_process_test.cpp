#include "build.hpp"

namespace unspool::testing {
namespace {

struct Variant {
  const char* name;
  Headers headers;
  bool local_only;
};

std::vector<Variant> variants() {
  std::vector<Variant> all{{"OurHeadersLocal", Headers::ours, true},
                           {"OurHeadersGeneric", Headers::ours, false}};
  // Debian's headers are installed for the machine's own architecture only.
  if (!is_emulated()) {
    all.push_back({"DebianHeadersLocal", Headers::debian, true});
    all.push_back({"DebianHeadersGeneric", Headers::debian, false});
  }
  return all;
}

class InProcess : public ::testing::TestWithParam<Variant> {
 protected:
  void check(const std::string& program, const Words& flags = {}) {
    const Variant variant = GetParam();
    const Words library =
        variant.local_only ? unwind_flags(variant.headers, "libunwind") + Words{"-DUNW_LOCAL_ONLY"}
                           : unwind_flags(variant.headers);
    expect_ok({build_program(workspace_, program, library + flags)});
  }

  Workspace workspace_;
};

TEST_P(InProcess, WalksAndReadsRegisters) { check("walk"); }
TEST_P(InProcess, Resumes) { check("resume", {"-lm"}); }
TEST_P(InProcess, DescribesProcedures) { check("procedures", {"-fexceptions"}); }
TEST_P(InProcess, CrossesRegisteredCode) { check("jit"); }

INSTANTIATE_TEST_SUITE_P(, InProcess, ::testing::ValuesIn(variants()),
                         [](const auto& test) { return test.param.name; });

TEST(Callbacks, ServeAnAddressSpace) {
  const Workspace workspace;
  for (const Variant variant : variants()) {
    if (variant.local_only) continue;
    expect_ok({build_program(workspace, "callbacks", unwind_flags(variant.headers))});
  }
}

TEST(Callbacks, FindTablesInADebugFrameSection) {
  const Workspace workspace;
  expect_ok({build_program(
      workspace, "debug_frames",
      unwind_flags(Headers::ours) + Words{"-g", "-fno-asynchronous-unwind-tables",
                                          "-fno-unwind-tables", "-Wl,-z,separate-code"})});
}

TEST(Names, ComeFromASeparateDebugFile) {
  const Workspace workspace;
  const std::string program = build_program(workspace, "walk", unwind_flags(Headers::ours));
  output_of({"llvm-objcopy", "--only-keep-debug", program, program + ".debug"});
  output_of({"llvm-objcopy", "--strip-all", "--add-gnu-debuglink=" + program + ".debug", program});
  expect_ok({program});
}

TEST(Headers, CompileAsStrictCAndCxx) {
  const Workspace workspace;
  write_file(workspace.path("strict.c"),
             "#include <libunwind-coredump.h>\n#include <libunwind-ptrace.h>\n"
             "int main(void) { unw_context_t context; unw_cursor_t cursor; unw_dyn_op_t op;\n"
             "_U_dyn_op_stop(&op); unw_getcontext(&context); unw_init_local(&cursor, &context);\n"
             "return unw_step(&cursor) - 1 + op.tag; }\n");
  for (const Words& compiler : {target_gcc() + Words{"-std=gnu99"}, target_gxx() + Words{"-xc++"},
                                target_clang() + Words{"-O2"}}) {
    const std::string program = workspace.build(
        "strict", compiler + Words{"-Wall", "-Wextra", "-Wpedantic", "-Werror", "strict.c"},
        unwind_flags(Headers::ours));
    EXPECT_EQ(run(on_target({program})).status, 0);
  }
}

TEST(Example, NamesItsFrames) {
  const Workspace workspace;
  const std::string program =
      workspace.build("example", target_gcc() + Words{source_path("examples/libunwind_walk.c")},
                      unwind_flags(Headers::ours, "libunwind"));
  EXPECT_THAT(output_of(on_target({program})), ::testing::MatchesRegex("main\\+.*\n_start\\+.*"));
}

#ifdef __aarch64__
TEST(Layout, IsThatOfTheOriginal) {
  const Workspace workspace;
  const std::string program = build_program(workspace, "layout", unwind_flags(Headers::ours));
  EXPECT_THAT(lines_of(output_of(on_target({program}))),
              ::testing::IsSupersetOf({"sizeof(unw_cursor_t) 2000", "sizeof(unw_context_t) 992",
                                       "_Alignof(unw_context_t) 16", "sizeof(unw_proc_info_t) 72",
                                       "sizeof(unw_save_loc_t) 24", "sizeof(unw_dyn_info_t) 88",
                                       "UNW_REG_IP 30", "UNW_REG_SP 31", "UNW_REG_LAST 97",
                                       "offsetof(unw_context_t, uc_mcontext.regs) 184",
                                       "offsetof(unw_context_t, uc_mcontext.sp) 432",
                                       "offsetof(unw_context_t, uc_mcontext.pc) 440"}));
}
#endif

}  // namespace
}  // namespace unspool::testing
