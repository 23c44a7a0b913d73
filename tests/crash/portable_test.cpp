// What also holds under qemu-user, which has no seccomp, does not tell a read from a write, and has
// a name and a thread of its own.

#include <csignal>

#include "crash/subjects.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;

class Portable : public TestWithParam<Mode> {};
INSTANTIATE_TEST_SUITE_P(, Portable, Values(Mode::preloaded, Mode::linked), mode_name);

TEST_P(Portable, TheCauseAndTheStacksAreReportedAndTheSignalKept) {
  const struct {
    const char* kind;
    int signal;
    const char* words;
    Words functions;
  } cases[] = {
      {"threads", SIGSEGV, "(null pointer)", {"poke", "shop::add", "idle", "spin", "main"}},
      {"null_call", SIGSEGV, "call through a bad pointer", {"call", "main"}},
      {"worker_overflow", SIGSEGV, "stack overflow", {"ping", "pong", "begin_recursion"}},
      {"illegal", SIGILL, "illegal instruction", {"main"}},
      {"free", SIGABRT, "double free", {"free_twice", "main"}},
      {"throw_derived", SIGABRT, "OutOfStock: no hats", {"main"}},
      {"faulting_what", SIGABRT, "reading it faulted", {"main"}}};
  for (const auto& expected : cases) {
    const Outcome outcome = crash(expected.kind, GetParam());
    SCOPED_TRACE(Message() << expected.kind << ": " << outcome);
    EXPECT_EQ(outcome.signal, expected.signal);
    EXPECT_THAT(outcome.err, HasSubstr(expected.words));
    EXPECT_THAT(functions_in(outcome.err), IsSupersetOf(expected.functions));
  }
}

TEST_P(Portable, ACallIntoDataKeepsItsCaller) {
  const Outcome outcome = crash("data_call", GetParam());
  EXPECT_THAT(functions_in(outcome.err), IsSupersetOf({"call_data", "main"})) << outcome;
  // The address is readable, so the fault is queued again, and qemu-user aborts on that.
  if (!is_emulated()) {
    EXPECT_EQ(outcome.signal, SIGSEGV);
  }
}

TEST_P(Portable, TheProgramsOwnHandlerStillRuns) {
  const Outcome outcome = run(command_for("own_handler.c", GetParam()) + Words{"exit", "after"});
  EXPECT_EQ(outcome.status, 42);
  EXPECT_THAT(functions_in(outcome.err), IsSupersetOf({"fault", "main"})) << outcome;
}

TEST(PortableRelay, AHandlerRunsOnTheStackAndWithTheMaskThatItHasAlone) {
  const Words rows[] = {
      {"roomy_handler.c", "main", "300"},      {"roomy_handler.c", "worker", "300"},
      {"roomy_handler.c", "neighbour", "300"}, {"roomy_handler.c", "fault", "300"},
      {"recovers.cpp", "jump", "onstack"},     {"recovers.cpp", "edit", "plain"},
      {"recovers.cpp", "throw", "onstack"},    {"reads_back.c", "full_mask"},
      {"keeps_state.c", "registers"},          {"keeps_state.c", "sixth_argument"}};
  for (const Words& row : rows) {
    const Words arguments(row.begin() + 1, row.end());
    SCOPED_TRACE(PrintToString(row));
    EXPECT_EQ(output_of(command_for(row[0], Mode::preloaded) + arguments),
              output_of(on_target({program(row[0])}) + arguments));
  }
}

TEST_P(Portable, ACrashIsReportedWithThreadLocalStorageDestroyed) {
  for (const char* way : {"tls_of_worker", "no_thread_pointer"}) {
    const Outcome outcome = run(command_for("odd_state.c", GetParam()) + Words{way});
    EXPECT_EQ(outcome.signal, SIGSEGV);
    EXPECT_THAT(functions_in(outcome.err), Contains("fault")) << way << outcome;
  }
}

}  // namespace
}  // namespace unspool::testing
