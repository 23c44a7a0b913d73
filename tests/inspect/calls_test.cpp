// Looking at a process must not make its system calls fail.

#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>

#include "targets.hpp"

namespace unspool::testing {
namespace {

using ::testing::HasSubstr;

constexpr int cannot_set_up = 77;
const char* const an_hour = "3600000000";

std::string folded_samples(const Child& child, int count) {
  return output_of({staged_path("bin/unspool"), "pid", pid_of(child), "--samples",
                    std::to_string(count), "--interval", "1", "--folded"});
}

/// What the program has complained of, once it has had the time to.
std::string complaints_of(const Child& child) {
  usleep(100'000);
  return child.out().substr(child.out().find("ready\n") + 6);
}

bool can_set_up(const Words& command) {
  return run(command + Words{"0", "once"}).status != cannot_set_up;
}

TEST(Calls, DoNotFailInBusyOrSleepingThreads) {
  const Workspace workspace;
  const std::string program = build_program(workspace, "calls.c");
  for (const char* timeout : {"1000", an_hour}) {
    const auto child = start({program, "waits", timeout});
    EXPECT_THAT(folded_samples(*child, 100),
                HasSubstr(";start_thread;keep_waiting;wait_in;splice"));
    EXPECT_EQ(complaints_of(*child), "");
  }
}

TEST(Calls, DoNotFailInAStaticProgramThatIsTraced) {
  const Workspace workspace;
  const auto child = start({staged_path("bin/unspool"), "run", "--dump-signal", "USR2", "--",
                            build_program(workspace, "calls.c", {"-static"}), "waits", an_hour});
  // Though it is ignored, this wakes a thread that has a tracer.
  for (const auto& task :
       std::filesystem::directory_iterator("/proc/" + pid_of(*child) + "/task")) {
    tgkill(child->pid(), std::stoi(task.path().filename()), SIGWINCH);
  }
  kill(child->pid(), SIGUSR2);
  ASSERT_TRUE(child->wait_for_output("wait_in"));
  EXPECT_EQ(complaints_of(*child), "");
}

TEST(Calls, AWriteThatIsBlockedStaysSo) {
  const Workspace workspace;
  for (const char* flag : {"-O2", "-O0", "-fno-omit-frame-pointer"}) {
    const auto child = start({staged_path("bin/unspool"), "run", "--dump-signal", "USR2", "--",
                              build_program(workspace, "calls.c", {flag, "-static"}), "blocked"});
    kill(child->pid(), SIGUSR2);
    ASSERT_TRUE(child->wait_for_output("keep_writing"));
    EXPECT_EQ(complaints_of(*child), "") << flag;

    const auto untraced =
        start({build_program(workspace, "calls.c", {flag}, "dynamic"), "blocked"});
    EXPECT_THAT(thread_named(threads_of({"pid", pid_of(*untraced)}), "blocked").functions(),
                ::testing::ContainsRegex("write keep_writing start_thread [_A-Z]*clone"));
    EXPECT_EQ(complaints_of(*untraced), "") << flag;
  }
}

// Stopping the thread each time shortens nine writes in ten.
TEST(Calls, AWriteInProgressIsSeldomShortened) {
  const Workspace workspace;
  const auto child = start({build_program(workspace, "calls.c"), "pipe"});
  EXPECT_THAT(folded_samples(*child, 100), HasSubstr("keep_writing"));
  EXPECT_LT(lines_of(complaints_of(*child)).size(), 50);
}

TEST(Calls, ARequestThatTheKernelsOwnThreadServesGoesOn) {
  const Workspace workspace;
  const Words command{build_program(workspace, "calls.c"), "worker"};
  if (!can_set_up(command)) GTEST_SKIP() << "io_uring is not available";
  const auto child = start(command + Words{an_hour});
  EXPECT_THAT(unspool({"pid", pid_of(*child)}).out, HasSubstr("runs only in the kernel"));
  EXPECT_EQ(complaints_of(*child), "");
}

// A stop makes it fail with EAGAIN on Linux 6.1, though not on the newest kernels.
TEST(Calls, TheVerifierOfBpfProgramsGoesOn) {
  const Workspace workspace;
  const Words command{build_program(workspace, "calls.c"), "verifier"};
  if (!can_set_up(command)) GTEST_SKIP() << "loading a long BPF program takes CAP_BPF";
  const auto child = start(command);
  EXPECT_THAT(folded_samples(*child, 8), HasSubstr("keep_verifying"));
  EXPECT_EQ(complaints_of(*child), "");
}

}  // namespace
}  // namespace unspool::testing
