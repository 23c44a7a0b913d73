// Crashes of programs that handle, block, ignore or pass on the fatal signals.

#include "crash/reports.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;

TEST_F(PreloadedReport, OfAHandlerThatBlocksEverySignal) {
  expect_report(crash_of("failing_handlers.c", {"masked"}), null_write,
                {"fault", "faulting_handler", "main"});
}

TEST_F(PreloadedReport, OfAHandlerThatRunsWithTheFullMaskOfSigsuspend) {
  expect_report(crash_of("failing_handlers.c", {"suspended"}), null_write,
                {"fault", "faulting_handler", "main"});
}

TEST_P(Report, OfTheFirstFaultWhenAHandlerProbesMemory) {
  const Outcome outcome = crash_of("failing_handlers.c", {"probing"});
  expect_report(outcome, null_write, {"fault", "main"});
  EXPECT_FALSE(crashed_in(outcome.err, {"probing_handler"})) << outcome;
}

TEST_P(Report, OfAFaultWhoseHandlerFaultsToo) {
  for (const char* kind : {"faulting", "faulting_masked"}) {
    SCOPED_TRACE(kind);
    expect_report(crash_of("failing_handlers.c", {kind}), null_write, {"fault", "main"});
  }
}

TEST_P(Report, OfAnOverflowWhoseHandlerHasNoStack) {
  expect_report(crash_of("failing_handlers.c", {"stackless"}), overflow, {"descend", "main"});
}

TEST_F(PreloadedReport, OfAnOverflowWhoseHandlerAsksForAStackThatWasNeverSet) {
  expect_report(crash_of("failing_handlers.c", {"stackless_onstack"}), overflow,
                {"descend", "main"});
}

TEST_F(PreloadedReport, WarnsThatTheHandlerFaultedToo) {
  for (const Words& row :
       {Words{"failing_handlers.c", "faulting"}, {"sets_masks.c", "in_handler"}}) {
    SCOPED_TRACE(row[1]);
    const Outcome outcome = crash_of(row[0], {row[1]});
    expect_report(outcome, null_write, {"fault", "faulting_handler", "fault", "main"});
    EXPECT_THAT(outcome.err, HasSubstr("the program's handler then faulted"));
  }
}

TEST_F(PreloadedReport, OfAFaultWhoseHandlerUsesUpItsAlternateStack) {
  // Where the last frame ends depends on the size. Alone, some sizes make the handler run for ever.
  for (const char* size : {"16", "60", "61", "62", "63", "64"}) {
    SCOPED_TRACE(size);
    expect_report(run_here(unspool_run + Words{program("on_own_stack.c"), "refault", size}),
                  null_write, {"fault", "main"});
  }
  expect_report(crash_of("on_own_stack.c", {"overflow", "16"}), null_write, {"fault", "main"});
}

TEST_P(Report, LetsNoLaterSignalChangeTheStatus) {
  const auto status_with = [&](const char* handler) {
    return run_here(command_for("signalled_meanwhile.c", GetParam()) + Words{handler}).out;
  };
  EXPECT_EQ(status_with("none"), "139\n");
  if (GetParam() == Mode::linked) {
    EXPECT_EQ(status_with("chains"), "139\n");
    return;
  }
  EXPECT_EQ(status_with("raises"), "139\n");
  EXPECT_EQ(status_with("exits"), "11\n");
  EXPECT_EQ(status_with("ignores"), "134\n");
}

TEST_P(Report, EndsNoWaitAndKeepsNoSignalFromASlowCleanUp) {
  Words waits = {"pause", "sleep", "poll", "epoll_wait", "splice", "until_signal"};
#if defined(__x86_64__)
  waits = waits + Words{"without_proc", "number_on_stack"};
#endif
  for (const std::string& wait : waits) {
    SCOPED_TRACE(wait);
    const Outcome outcome = run_here(command_for("slow_to_end.c", GetParam()) + Words{wait});
    // Another user may not be able to read the program's names.
    expect_report(outcome, null_write, wait == "without_proc" ? Words{} : Words{"fault", "work"},
                  0);
    EXPECT_EQ(outcome.status, SIGSEGV);
    EXPECT_EQ(outcome.out, "cleaned up\n");
  }
}

TEST_F(PreloadedReport, OfALargeHandlerThatRunsOffItsStack) {
  // Alone, it runs for ever.
  const Outcome outcome = run_here(unspool_run + Words{program("large_handler.c"), "refault"});
  expect_report(outcome, "SIGSEGV", {"use_stack", "handle"});
  EXPECT_THAT(outcome.err, HasSubstr(overflow));
}

TEST_F(PreloadedReport, OfAHandlerThatFaultsAtTwoPlacesInTurn) {
  expect_report(run_here(unspool_run + Words{program("on_own_stack.c"), "refault_in_turn", "64"}),
                null_write, {"fault", "main"});
}

TEST_F(PreloadedReport, OfAVforkChildWhoseHandlerExits) {
  expect_report(run_here(unspool_run + Words{program("hard_places.c"), "vfork_child"}), null_write,
                {"fault", "in_vfork_child"}, 0);
}

TEST_F(PreloadedReport, UnderValgrind) {
  expect_report(
      run_here(unspool_run + Words{"valgrind", "-q", program("failing_handlers.c"), "none"}),
      null_write, {"fault", "main"});
}

TEST_F(PreloadedReport, OfAFaultWhoseHandlerEndsTheProcess) {
  for (const char* way : {"errx", "raise", "killpg", "exec", "after_many_actions"}) {
    SCOPED_TRACE(way);
    const Words command = {program("gives_up.c"), way};
    const Outcome alone = run_here(command);
    const Outcome outcome = run_here(unspool_run + command);
    expect_report(outcome, null_write, {"fault", "main"}, alone.signal);
    EXPECT_EQ(outcome.status, alone.status);
    EXPECT_EQ(outcome.out, alone.out);
  }
}

TEST_F(PreloadedReport, OfAFaultThatWasBlockedInAnUnusualWay) {
  for (const char* way : {"sigblock", "sighold", "syscall", "context"}) {
    SCOPED_TRACE(way);
    expect_report(crash_of("sets_masks.c", {way}), null_write, {"fault"});
  }
}

TEST_F(PreloadedReport, OfACrashWhoseSignalIsIgnored) {
  for (const char* work : {"fault", "posix_spawn_then_fault"}) {
    SCOPED_TRACE(work);
    expect_report(crash_of("ignores_signals.c", {work}), null_write, {"fault", "main"});
  }
  expect_report(crash_of("ignores_signals.c", {"abort"}), "SIGABRT", {"main"}, SIGABRT);
}

TEST_F(PreloadedReport, IsNotRepeatedByWrappersThatPassTheSignalOn) {
  const Words timeout = {"timeout", "20"};
  for (const Words& wrappers :
       {timeout, timeout + timeout, Words{"prlimit", "--sigpending=0"} + timeout}) {
    const Words command = wrappers + Words{program("failing_handlers.c"), "none"};
    expect_report(run_here(unspool_run + command), null_write, {"fault", "main"},
                  run_here(command).signal);
  }
}

TEST_P(Report, IsWrittenAgainForAParentThatAbortsAfterItsChild) {
  const Outcome outcome = crash_of("aborts_after_child.c", {"abort"});
  EXPECT_EQ(outcome.signal, SIGABRT);
  ASSERT_EQ(report_count(outcome), 2U) << outcome;
  EXPECT_EQ(count_of(outcome.err, ") crashed: SIGABRT"), 2U);
  EXPECT_TRUE(crashed_in(outcome.err, {"child_gives_up", "main"}));
  EXPECT_TRUE(crashed_in(outcome.err.substr(outcome.err.rfind(") crashed: ")),
                         {"parent_gives_up", "main"}));
}

TEST_F(PreloadedReport, IsNotRepeatedByNode) {
  const Words node = {"node", "-e", R"(
    child_process.spawn(process.argv[1], ["none"], {stdio: "inherit"})
        .on("exit", (status, signal) => process.kill(process.pid, signal));
  )"};
  expect_report(run_here(unspool_run + node + Words{program("failing_handlers.c")}), null_write,
                {"fault", "main"});
}

TEST_F(PreloadedReport, IsNotRepeatedByAParentThatRestoresTheDefaultAction) {
  for (const char* way : {"late_with_reset", "pthread_kill"}) {
    SCOPED_TRACE(way);
    expect_report(crash_of("aborts_after_child.c", {way}), "SIGABRT", {"child_gives_up", "main"},
                  SIGABRT);
  }
}

TEST_P(Report, IsWrittenAgainForASignalThatOnlyLooksPassedOn) {
  Words ways = {"late", "watchdog"};
  // These would replace a linked handler.
  if (GetParam() == Mode::preloaded)
    ways = ways + Words{"watchdog_and_handler", "abort_with_reset", "late_with_one_shot"};
  for (const std::string& way : ways) {
    SCOPED_TRACE(way);
    const Outcome outcome = crash_of("aborts_after_child.c", {way});
    EXPECT_EQ(count_of(outcome.err, ") crashed: SIGABRT"), 2U) << outcome;
  }
}

}  // namespace
}  // namespace unspool::testing
