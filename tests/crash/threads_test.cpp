#include <csignal>

#include "crash/subjects.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;

class Threads : public TestWithParam<Mode> {};
INSTANTIATE_TEST_SUITE_P(, Threads, Values(Mode::preloaded, Mode::linked), mode_name);

/// For each of the two modes.
constexpr int racy_runs = 100;

TEST_P(Threads, AllAreShownWithTheCrashedOneFirstAndEqualStacksGrouped) {
  const Outcome outcome = crash("threads", GetParam());
  SCOPED_TRACE(Message() << outcome);
  EXPECT_EQ(outcome.signal, SIGSEGV);
  EXPECT_THAT(lines_of(outcome.err).at(2), MatchesRegex("Thread [0-9]+ \"worker\" \\(crashed\\)"));
  EXPECT_THAT(functions_in(thread_in(outcome.err, "\"idler\" (3 with the same stack)")),
              Contains("idle"));
  EXPECT_THAT(functions_in(thread_in(outcome.err, "\"spinner\"")).at(0), "spin");
  EXPECT_THAT(functions_in(thread_in(outcome.err, "\"crashes")), Contains("main"));
}

TEST_P(Threads, AThousandAreNamedWithinTheDefaultDeadline) {
  const Outcome outcome = crash("thousand", GetParam());
  EXPECT_EQ(outcome.signal, SIGSEGV);
  EXPECT_THAT(outcome.err, ContainsRegex("\"idler\" \\(99[0-9] with the same stack\\)"));
  EXPECT_THAT(outcome.err, Not(AnyOf(HasSubstr("out of time"), HasSubstr("did not answer"))));
}

TEST_P(Threads, TwoThatCrashAtOnceShareOneReport) {
  for (int round = 0; round < racy_runs; ++round) {
    const Outcome outcome = crash("together", GetParam());
    ASSERT_EQ(outcome.signal, SIGSEGV) << outcome;
    ASSERT_EQ(report_count(outcome), 1U) << outcome;
    // The second may have been stopped just before its fault.
    ASSERT_EQ(count_of(outcome.err, "\nThread "), 2U) << outcome;
    ASSERT_EQ(count_of(outcome.err, " in crash_together()"), 2U) << outcome;
    ASSERT_THAT(outcome.err, Not(HasSubstr("in unspool")));
  }
}

TEST_P(Threads, ASecondCrashIsShownWithItsOwnCause) {
  const Outcome outcome = crash("both", GetParam());
  EXPECT_EQ(report_count(outcome), 1U);
  EXPECT_THAT(thread_in(outcome.err, "(crashed too: SIGSEGV, write to address 0x0"),
              HasSubstr(place_of("crashes.cpp", "the faulting store")));
}

TEST_P(Threads, OneThatHasBlockedEverySignalStillReportsItsFault) {
  EXPECT_THAT(crash("inherited_mask", GetParam()).err, HasSubstr("\"worker\" (crashed)"));
  if (GetParam() == Mode::linked) return;
  EXPECT_THAT(crash("own_mask", GetParam()).err, HasSubstr("\"worker\" (crashed)"));
}

// Since glibc 2.41, `abort` resets SIGABRT before it unblocks it.
TEST_P(Threads, OneThatBlocksEverySignalStillHasItsAssertionReported) {
  for (const std::string kind : {"inherited_mask_assert", "masked_assert"}) {
    const Outcome outcome = crash(kind, GetParam());
    EXPECT_EQ(outcome.signal, SIGABRT);
    if (kind == "masked_assert" && GetParam() == Mode::linked) continue;
    EXPECT_EQ(report_count(outcome), 1U) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr("\"worker\" (crashed)"));
  }
}

TEST_P(Threads, ThoseThatStartAndEndMeanwhileLoseNoReport) {
  for (int round = 0; round < racy_runs; ++round) {
    const Outcome outcome = crash("churn", GetParam());
    ASSERT_EQ(outcome.signal, SIGSEGV) << outcome;
    ASSERT_EQ(report_count(outcome), 1U) << outcome;
    ASSERT_THAT(functions_in(outcome.err), IsSupersetOf({"main", "churn"})) << outcome;
  }
}

TEST_P(Threads, OneThatWaitsForEverySignalIsShownAndNotWoken) {
  const Outcome outcome = crash("sigwait", GetParam());
  EXPECT_EQ(outcome.signal, SIGSEGV);
  const std::string waiter = thread_in(outcome.err, "\"waiter\"");
  EXPECT_THAT(functions_in(waiter), Contains("block_everything"));
  EXPECT_THAT(waiter, Not(HasSubstr("stopped:")));
}

TEST_P(Threads, OneThatBlocksOurSignalIsReadWhereItSleeps) {
  const Outcome outcome = crash("blocked", GetParam());
  EXPECT_EQ(outcome.signal, SIGSEGV);
  const std::string deaf = thread_in(outcome.err, "\"deaf\"");
  EXPECT_THAT(deaf, HasSubstr("did not answer our signal"));
  EXPECT_THAT(functions_in(deaf), Contains("idle"));
}

TEST_P(Threads, AMainThreadThatHasEndedIsLeftOut) {
  const Outcome outcome = crash("main_ended", GetParam());
  EXPECT_EQ(outcome.signal, SIGSEGV);
  EXPECT_EQ(count_of(outcome.err, "\nThread "), 1U) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr(place_of("crashes.cpp", "the faulting store")));
}

TEST_P(Threads, AForkedChildReportsOnlyItself) {
  const Outcome outcome = crash("fork", GetParam());
  EXPECT_EQ(outcome.status, SIGSEGV);
  EXPECT_EQ(report_count(outcome), 1U);
  EXPECT_EQ(count_of(outcome.err, "\nThread"), 1U) << outcome;
}

TEST_P(Threads, ADumpLeavesTheProgramRunningAndHoldsNoDescriptor) {
  const Workspace workspace;
  Child child(command_for("crashes.cpp", GetParam()) + Words{"wait"},
              {.environment = {"UNSPOOL_DUMP_SIGNAL=USR1"}, .directory = workspace.root()});
  ASSERT_TRUE(child.wait_for_output("ready"));
  const auto descriptor_count = [&] {
    const std::filesystem::directory_iterator all("/proc/" + std::to_string(child.pid()) + "/fd");
    return std::distance(begin(all), end(all));
  };
  const auto descriptors_before = descriptor_count();
  for (size_t round = 1; round <= 5; ++round) {
    kill(child.pid(), SIGUSR1);
    for (int wait = 0; wait < 30000 && count_of(child.err(), "in main ") < round; ++wait)
      usleep(1000);
  }
  EXPECT_EQ(descriptor_count(), descriptors_before);
  write_file(workspace.path("stop"), "");
  const Outcome outcome = child.wait();
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(count_of(outcome.err, "): 3 threads\n"), 5U) << outcome;
  EXPECT_GE(count_of(outcome.err, " in spin()"), 5U) << outcome;
}

}  // namespace
}  // namespace unspool::testing
