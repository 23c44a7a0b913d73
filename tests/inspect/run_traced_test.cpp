// unspool run on static programs.

#include <gmock/gmock.h>

#include <csignal>

#include "support/tools.hpp"
#include "targets.hpp"

namespace unspool::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

const std::string& static_program() {
  static const Workspace workspace;
  static const std::string path = build_program(workspace, "static.c", {"-static"});
  return path;
}

TEST(RunStatic, ReportsACrashInAnyThread) {
  const Workspace workspace;
  for (const std::string& program :
       {static_program(), build_program(workspace, "static.c", {"-static-pie"})}) {
    const Outcome outcome =
        unspool({"run", "--report-dir", workspace.path("saved"), program, "segv"});
    EXPECT_EQ(outcome.signal, SIGSEGV);
    EXPECT_THAT(outcome.err,
                ContainsRegex("crashed: SIGSEGV, .* 0x0 \\(null pointer\\).*\\(crashed\\)\n"
                              "  #0 [^\n]* poke at [^\n]*static.c:.* in main .*Report saved as "));
  }
  const std::string saved = std::filesystem::directory_iterator(workspace.path("saved"))->path();
  EXPECT_THAT(unspool({"symbolize", saved}).out, HasSubstr(" in poke "));
}

TEST(RunStatic, GivesTheReasonForAnAbort) {
  const std::string folder = std::filesystem::path(static_program()).parent_path();
  const Outcome outcome =
      run({staged_path("bin/unspool"), "run", "target", "one", "too many"}, {{"PATH=" + folder}});
  EXPECT_EQ(outcome.signal, SIGABRT);
  EXPECT_THAT(outcome.err, ContainsRegex("crashed: SIGABRT, aborted: [^\n]*argc == 2"));
}

TEST(RunStatic, KeepsTheProcessIdAndTheExitStatus) {
  Child child({staged_path("bin/unspool"), "run", static_program(), "exit"});
  const std::string id = pid_of(child);
  const Outcome outcome = child.wait();
  EXPECT_EQ(outcome.status, 3);
  EXPECT_EQ(outcome.out + outcome.err, "ready as " + id + ", childless\n");

  const Outcome handled = unspool({"run", static_program(), "handled"});
  EXPECT_EQ(handled.status, 7);
  EXPECT_EQ(handled.err, "");
}

TEST(RunStatic, PassesOnJobControlAndDumpsOnRequest) {
  const auto child =
      start({staged_path("bin/unspool"), "run", "--dump-signal", "USR1", static_program(), "wait"});
  const auto reaches = [&](const std::string& states) {
    return eventually(
        [&] { return states.find(status_of(child->pid(), "State")[0]) != std::string::npos; });
  };
  ASSERT_TRUE(reaches("S"));
  kill(child->pid(), SIGSTOP);
  ASSERT_TRUE(reaches("Tt"));
  kill(child->pid(), SIGCONT);
  ASSERT_TRUE(reaches("S"));
  kill(child->pid(), SIGUSR1);
  ASSERT_TRUE(child->wait_for_output(" in main "));
  ASSERT_TRUE(reaches("S"));
  kill(child->pid(), SIGTERM);
  const Outcome outcome = child->wait();
  EXPECT_EQ(outcome.signal, SIGTERM);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("1 thread"), Not(HasSubstr("crashed"))));
}

TEST(RunStatic, ReportsOnceAfterAnExec) {
  for (const std::string& next : {static_program(), threads_program()}) {
    const Outcome outcome = unspool({"run", static_program(), "exec", next, "segv"});
    EXPECT_EQ(outcome.signal, SIGSEGV);
    EXPECT_THAT(outcome.err,
                AllOf(HasSubstr("crashed: SIGSEGV"), Not(ContainsRegex("crashed: .*crashed: "))));
  }
}

TEST(RunStatic, ReportsOnceWhenThreadsCrashTogether) {
  for (int round = 0; round < 20; ++round) {
    // The pipe stays open until the tracer has had its say.
    const Outcome outcome = run({"sh", "-c", R"("$0" run "$1" crowd 2>&1 | cat)",
                                 staged_path("bin/unspool"), static_program()});
    ASSERT_THAT(outcome.out, AllOf(HasSubstr("crashed: SIGSEGV"), Not(HasSubstr("no report")),
                                   Not(ContainsRegex("crashed: .*crashed: "))));
  }
}

// As in a container. Process 1 adopts every orphan, and survives its faults while it is traced.
TEST(RunStatic, CrashesOnceAndHasNoChildAsProcessOne) {
  REQUIRE_USER_NAMESPACES();
  const Outcome outcome = run({"timeout", "--signal=KILL", "20", "unshare", "--user",
                               "--map-root-user", "--pid", "--mount-proc", "--kill-child",
                               staged_path("bin/unspool"), "run", static_program(), "segv"});
  EXPECT_EQ(outcome.out, "ready as 1, childless\n");
  EXPECT_EQ(outcome.signal, SIGSEGV);
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("crashed: SIGSEGV"), Not(ContainsRegex("crashed: .*crashed: "))));
}

TEST(RunStatic, StillReportsAfterAClonedProcessHasCrashed) {
  EXPECT_THAT(unspool({"run", static_program(), "clone"}).err, HasSubstr("crashed: SIGSEGV"));
}

TEST(RunStatic, DoesNotTrustTheProcOfAnotherNamespace) {
  REQUIRE_USER_NAMESPACES();
  const Outcome outcome = run({"unshare", "--user", "--map-root-user", "--pid", "--kill-child",
                               staged_path("bin/unspool"), "run", static_program(), "exit"});
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.err, HasSubstr("another PID namespace"));
}

TEST(RunStatic, LeavesAProgramItsCapabilities) {
  REQUIRE_USER_NAMESPACES();
  const Workspace workspace;
  const std::string program = workspace.path("capable");
  std::filesystem::copy(static_program(), program);
  output_of(
      {"unshare", "--user", "--map-root-user", "/sbin/setcap", "cap_net_bind_service+p", program});
  const Outcome outcome = unspool({"run", program, "exit"});
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.err, HasSubstr("would take its privileges away"));
}

TEST(RunStatic, StillRunsWhereItCannotTrace) {
  const Outcome outcome = run(
      {"strace", "-o", "/dev/null", staged_path("bin/unspool"), "run", static_program(), "exit"});
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.err, HasSubstr("will get no report"));
}

}  // namespace
}  // namespace unspool::testing
