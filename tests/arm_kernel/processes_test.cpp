// What must hold alike in a crash's report, in `unspool pid` and in `unspool core`.

#include "arm_kernel/guest.hpp"
#include "crash/subjects.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;

const GuestProgram vectors("vector_threads", [] {
  return compile_for_guest("arm_kernel/programs/vector_threads.c") +
         Words{"-march=armv8.2-a+sve", "-fomit-frame-pointer"};
});
const GuestProgram kernel_frames("kernel_frames", [] {
  return compile_for_guest("arm_kernel/programs/kernel_frames.c");
});
const GuestProgram in_static("kernel_frames_static", [] {
  return compile_for_guest("arm_kernel/programs/kernel_frames.c") + Words{"-static"};
});
const GuestProgram cases("cases", [] { return compile_for_guest("inspect/programs/cases.c"); });

const GuestProgram busy("busy", [] { return compile_for_guest("sampling/programs/busy.c"); });

/// The crash's own report, that report saved and printed again, and that of its core.
Words reports_of(const std::string& command) {
  const Outcome outcome = in_guest("unspool run --report-dir . -- " + command +
                                   "; unspool symbolize *.json; echo ====; unspool core core");
  const size_t middle = outcome.out.find("====");
  return {outcome.err, outcome.out.substr(0, middle), outcome.out.substr(middle)};
}

TEST_F(ArmKernel, EachThreadIsWalkedWithItsOwnVectorLength) {
  const Words live{beside("vector_threads", "unspool pid $pid").out};
  for (const std::string& report : reports_of("vector_threads crash") + live) {
    EXPECT_TRUE(has_frames(report, {"inner_vectors", "outer_vectors", "main", "_start"}));
    EXPECT_TRUE(has_frames(report, {"rest", "inner_vectors", "outer_vectors", "second_thread"}));
    EXPECT_THAT(report, Not(ContainsRegex("stopped: |guessed")));
  }
}

TEST_F(ArmKernel, TheSignalTrampolineIsNamed) {
  for (const std::string program : {"kernel_frames", "kernel_frames_static"}) {
    const Words live{beside(program + " waiting", "unspool pid $pid").out};
    for (const std::string& report : reports_of(program + " handler") + live) {
      EXPECT_TRUE(has_frames(report, {"on_signal", "__kernel_rt_sigreturn", "raise", "main"}));
      EXPECT_THAT(report, ContainsRegex("__kernel_rt_sigreturn \\([^ ]*vdso"));
    }
  }
}

TEST_F(ArmKernel, AFrameInTheVdsoIsNamed) {
  for (const std::string& report : reports_of("kernel_frames vdso")) {
    EXPECT_THAT(report, ContainsRegex("#0 [^\n]* in __kernel_clock_gettime \\([^ ]*vdso"));
    EXPECT_TRUE(has_frames(report, {"ask_time", "main"}));
    EXPECT_THAT(report, Not(ContainsRegex("stopped: ")));
  }
}

TEST_F(ArmKernel, AThreadThatSpinsInTheVdsoIsAlwaysWalkedWhole) {
  const Outcome outcome = beside("cases spin", "unspool pid --samples 100 --folded $pid");
  EXPECT_THAT(outcome.out, HasSubstr(";__kernel_clock_gettime")) << outcome;
  EXPECT_THAT(lines_of(outcome.out), Each(ContainsRegex("_start;.*;main;spin_on_clock")));
}

TEST_F(ArmKernel, AProfileHasWholeStacksOfChildren) {
  // Long, since the first walks are slow in an emulator, and the next are put off for that.
  const Outcome outcome =
      in_guest("unspool profile -o a.folded -- /opt/tests/busy children 700 && cat a.folded");
  for (const std::string leaf : {"in_parent", "in_forked", "in_executed"})
    EXPECT_THAT(outcome.out, ContainsRegex("busy;_start;[^\n]*;main;[^\n]*" + leaf)) << outcome;
}

TEST_F(ArmKernel, LookingAtSleepingThreadsInterruptsNoCall) {
  const Outcome outcome = beside("cases sleepers", "unspool pid $pid && sleep 0.3 && cat said >&2");
  EXPECT_EQ(outcome.err, "ready\n");
  EXPECT_TRUE(has_frames(outcome.out, {"poll_with_alloca", "sleep_in"}));
  EXPECT_EQ(count_of(outcome.out, " in sleep_in at "), 6U) << outcome;
  EXPECT_THAT(outcome.out, Not(HasSubstr("stopped: ")));
}

}  // namespace
}  // namespace unspool::testing
