// Against the libbacktrace.a that comes with gcc.

#include <gmock/gmock.h>

#include "compat/libbacktrace/flags.hpp"
#include "support/process.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;

class Libbacktrace : public Test {
 protected:
  std::string build(const std::string& name, const Words& flags) const {
    return workspace.build(
        name, target_gcc() + Words{"-O2", "-g", "-pthread", backtrace_program("calls.c")}, flags);
  }

  static Outcome run_well(const Words& command) {
    Outcome outcome = run(on_target(command));
    EXPECT_EQ(outcome.status, 0) << outcome;
    return outcome;
  }

  Workspace workspace;
};

TEST_F(Libbacktrace, GivesItsCallbacksWhatGccsDoes) {
  const Outcome theirs = run_well({build("theirs", gccs_archive)});
  ASSERT_THAT(theirs.out,
              ContainsRegex("  inlined [^\n]*calls.c:[0-9]+\n  inner .*= 42.*end 1 0 1"));
  // The first two have our header, and the last gcc's.
  for (const Words& flags : {our_header + our_library, our_header + our_archive, our_library}) {
    const Outcome ours = run_well({build("ours", flags)});
    EXPECT_EQ(ours.out, theirs.out);
    for (const std::string& printed : {ours.err, theirs.err}) {
      EXPECT_THAT(printed, MatchesRegex("0x[0-9a-f]+ main\n\t[^\n]*/calls.c:[0-9]+\n"
                                        "(0x[0-9a-f]+ [^\n]+\n\t[^\n]+:[0-9]+\n)+"
                                        "0xf{16} \\?{3}\n\t\\?{3}:0\n"));
    }
  }
}

TEST_F(Libbacktrace, TellsThatAStrippedStaticProgramHasNoNames) {
  for (const Words& library : {gccs_archive, our_archive}) {
    const Outcome outcome = run_well({build("stripped", library + Words{"-static", "-s"})});
    EXPECT_THAT(outcome.out, AllOf(HasSubstr("error -1: no debug info in ELF executable"),
                                   HasSubstr("error -1: no symbol table in ELF executable"),
                                   HasSubstr("an interrupted pc is exact: 1")));
    EXPECT_THAT(outcome.err, StartsWith("libbacktrace: no debug info in ELF executable\n"));
  }
}

#ifdef __x86_64__
TEST_F(Libbacktrace, AProgramThatTheLoaderStartsDoesNotCountAsStatic) {
  const std::string stripped = build("stripped", our_archive + Words{"-s"});
  EXPECT_THAT(run_well({"/lib64/ld-linux-x86-64.so.2", stripped}).out,
              AllOf(HasSubstr("elsewhere"), Not(HasSubstr("error"))));
}
#endif

TEST_F(Libbacktrace, ReadsACopyOfTheProgramButNoOtherBuild) {
  for (const std::string identity : {"-Wl,--build-id", "-Wl,--build-id=none"}) {
    SCOPED_TRACE(identity);
    const Words flags = our_library + Words{identity};
    const std::string whole = build("whole", flags);
    const std::string stripped = workspace.path("stripped");
    output_of({"llvm-objcopy", "--strip-all", whole, stripped});
    EXPECT_EQ(run_well({stripped, whole}).out, run_well({whole}).out);

    EXPECT_THAT(run_well({stripped}).out, Not(HasSubstr("calls.c")));
    for (const std::string& other : {build("other", flags + Words{"-O1"}),
                                     workspace.path("missing"), backtrace_program("calls.c")}) {
      EXPECT_THAT(run_well({stripped, other}).out, Not(ContainsRegex("calls.c|middle"))) << other;
    }
  }
}

TEST_F(Libbacktrace, GivesMoreDataOnlyToAStateThatAsksForIt) {
  const std::string built =
      workspace.build("more", target_gcc() + Words{"-g", backtrace_program("more_data.c")},
                      our_header + our_library);
  for (const Words& command : {Words{built}, Words{built, built}}) {
    EXPECT_THAT(run_well(command).out,
                MatchesRegex("main 4 full 1\nmain 4 each 1\nmain 4 each 0\nmain plain\n"
                             "0x[0-9a-f]+ main\n.*"));
  }
}

}  // namespace
}  // namespace unspool::testing
