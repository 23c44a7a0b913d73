#include <csignal>

#include "arm_kernel/guest.hpp"
#include "support/workspace.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;

const GuestProgram crashes("crashes",
                           [] { return compile_for_guest("crash/programs/crashes.cpp"); });
const GuestProgram linked("crashes_linked", [] {
  return compile_for_guest("crash/programs/crashes.cpp") + Words{"-DLINKED"} + unspool_flags();
});
const GuestProgram roomy("roomy_handler",
                         [] { return compile_for_guest("crash/programs/roomy_handler.c"); });
const GuestProgram recovers("recovers",
                            [] { return compile_for_guest("crash/programs/recovers.cpp"); });
const GuestProgram keeps("keeps_state",
                         [] { return compile_for_guest("crash/programs/keeps_state.c"); });

TEST_F(ArmKernel, ACrashIsExplainedAndKeepsItsSignal) {
  const struct {
    const char* kind;
    int signal;
    const char* words;
    Words functions;
  } cases[] = {
      {"threads", SIGSEGV, "write to address 0x0 (null pointer)", {"poke", "shop::add", "idle"}},
      {"read", SIGSEGV, "read from address 0x10", {"main"}},
      {"null_call", SIGSEGV, "call through a bad pointer", {"call", "main"}},
      {"data_call", SIGSEGV, "SIGSEGV", {"call_data", "main"}},
      {"bus", SIGBUS, "SIGBUS", {"main"}},
      {"illegal", SIGILL, "illegal instruction", {"main"}},
      {"trap", SIGTRAP, "SIGTRAP", {"main"}},
      {"system_call", SIGSYS, "SIGSYS", {"getppid", "main"}},
      {"overflow", SIGSEGV, "stack overflow", {"descend", "begin_recursion", "main"}},
      {"huge_frames", SIGSEGV, "stack overflow", {"huge_frames", "begin_recursion", "main"}},
      {"worker_overflow", SIGSEGV, "stack overflow", {"ping", "begin_recursion"}},
      {"free", SIGABRT, "double free", {"free_twice", "main"}},
      {"throw_derived", SIGABRT, "OutOfStock: no hats", {"main"}},
      {"no_memory", SIGSEGV, "(null pointer)", {}}};
  for (const std::string command : {"unspool run -- crashes ", "crashes_linked "}) {
    for (const auto& expected : cases) {
      const Outcome outcome = in_guest("ulimit -c 0; exec " + command + expected.kind);
      SCOPED_TRACE(Message() << command << expected.kind << ": " << outcome);
      EXPECT_EQ(outcome.signal, expected.signal);
      EXPECT_THAT(outcome.err, HasSubstr(expected.words));
      EXPECT_THAT(outcome.err, Not(HasSubstr("stopped: ")));
      EXPECT_TRUE(has_frames(outcome.err, expected.functions));
    }
  }
}

TEST_F(ArmKernel, AHealthyProgramSeesNoDifference) {
  for (const std::string command :
       {"roomy_handler main 300", "roomy_handler worker 300", "roomy_handler fault 300",
        "recovers jump onstack", "recovers edit plain", "recovers throw onstack",
        "keeps_state registers"}) {
    const Outcome alone = in_guest(command);
    const Outcome watched = in_guest("unspool run -- " + command);
    EXPECT_EQ(watched.status, 0) << command << ": " << watched;
    EXPECT_EQ(watched.out + watched.err, alone.out + alone.err) << command;
  }
}

TEST_F(ArmKernel, ASavedReportIsPrintedAgain) {
  const Outcome outcome = in_guest(
      "unspool run --report-dir . -- crashes threads 2> /dev/null; unspool symbolize *.json");
  EXPECT_TRUE(has_frames(outcome.out, {"poke", "shop::add", "idle"})) << outcome;
}

}  // namespace
}  // namespace unspool::testing
