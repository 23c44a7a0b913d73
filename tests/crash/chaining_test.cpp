#include <csignal>

#include "crash/subjects.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;

const std::string null_write = "crashed: SIGSEGV, write to address 0x0 (null pointer)";

Outcome with_handler(const std::string& behaviour, Mode mode, const std::string& order = "") {
  return run(command_for("own_handler.c", mode) + Words{behaviour, order});
}

/// The program's handler ran, and the program ended, just as it does without ours.
void expect_unchanged(const std::string& behaviour, const Outcome& outcome) {
  const Outcome plain = run({program("own_handler.c"), behaviour});
  EXPECT_EQ(outcome.status, plain.status);
  EXPECT_EQ(outcome.out, plain.out);
}

TEST(Chaining, AFatalSignalIsReportedOnceHoweverTheProgramsHandlerEnds) {
  for (const char* behaviour : {"exit", "abort", "reset", "raise", "once", "chain"}) {
    for (const Outcome& outcome : {with_handler(behaviour, Mode::preloaded),
                                   with_handler(behaviour, Mode::linked, "after")}) {
      SCOPED_TRACE(Message() << behaviour << ": " << outcome);
      expect_unchanged(behaviour, outcome);
      EXPECT_EQ(outcome.out, "handled\n");
      EXPECT_EQ(report_count(outcome), 1U);
      EXPECT_THAT(outcome.err, HasSubstr(null_write));
      EXPECT_EQ(functions_in(outcome.err).at(0), "fault");
    }
  }
}

TEST(Chaining, AHandlerThatSignalsTheProcessOrForksLeavesTheBlameOnItsThread) {
  for (const char* way : {"handler_resends", "handler_kills", "handler_forks"}) {
    const Outcome outcome = run(command_for("endings.c", Mode::preloaded) + Words{way});
    SCOPED_TRACE(Message() << way << ": " << outcome);
    EXPECT_EQ(outcome.status, run({program("endings.c"), way}).status);
    EXPECT_EQ(report_count(outcome), 1U);
    EXPECT_THAT(outcome.err, HasSubstr(null_write));
    EXPECT_THAT(functions_in(thread_in(outcome.err, "(crashed)")), Contains("fault"));
  }
}

TEST(Chaining, AHandlerThatReturnsToAbortDoesNotHideIt) {
  for (const Mode mode : {Mode::preloaded, Mode::linked}) {
    const Outcome outcome = with_handler("return_from_abort", mode, "after");
    expect_unchanged("return_from_abort", outcome);
    EXPECT_EQ(report_count(outcome), 1U) << outcome;
  }
}

TEST(Chaining, FaultsThatTheProgramHandlesAreNotReportedWhenPreloaded) {
  for (const char* behaviour : {"repair", "vfork"}) {
    const Outcome outcome = with_handler(behaviour, Mode::preloaded);
    expect_unchanged(behaviour, outcome);
    EXPECT_EQ(report_count(outcome), 1U) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr(null_write));
  }
  const Outcome jumped = with_handler("jump", Mode::preloaded);
  EXPECT_EQ(jumped.status, 0);
  EXPECT_EQ(jumped.err, "");
}

TEST(Chaining, AnEarlierHandlerThatRecoversGoesFirstFromThenOn) {
  const Outcome outcome = with_handler("repair", Mode::linked, "after");
  expect_unchanged("repair", outcome);
  EXPECT_EQ(report_count(outcome), 2U) << outcome;
  EXPECT_EQ(count_of(outcome.err, null_write), 1U);
}

TEST(Chaining, ALaterHandlerCanCallOurs) {
  for (const char* behaviour : {"chain", "chain_number"}) {
    const Outcome outcome = with_handler(behaviour, Mode::linked, "before");
    EXPECT_EQ(outcome.signal, SIGSEGV);
    EXPECT_EQ(outcome.out, "handled\n");
    EXPECT_EQ(report_count(outcome), 1U);
    EXPECT_THAT(functions_in(outcome.err), IsSupersetOf({"fault", "main"})) << outcome;
  }
}

TEST(Chaining, AHandlerCanAskForTheReportWithNothingInstalled) {
  const Outcome outcome = with_handler("report", Mode::linked);
  EXPECT_EQ(outcome.status, 43);
  EXPECT_THAT(outcome.err, HasSubstr(null_write));
}

}  // namespace
}  // namespace unspool::testing
