#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>
#include <random>
#include <thread>

#include "inspect/refusal.hpp"
#include "inspect/sampler.hpp"
#include "support/tools.hpp"
#include "targets.hpp"

namespace unspool::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

/// The state and the tracer of each thread, such as "S0".
std::set<std::string> states_of(const Child& child) {
  std::set<std::string> states;
  for (const auto& task : std::filesystem::directory_iterator("/proc/" + pid_of(child) + "/task")) {
    const int thread = std::stoi(task.path().filename());
    states.insert(status_of(thread, "State").substr(0, 1) + status_of(thread, "TracerPid"));
  }
  return states;
}

bool settles_in(const Child& child, const std::set<std::string>& states) {
  return eventually([&] { return states_of(child) == states; });
}

/// Without capabilities, even root cannot open /proc/PID/map_files or trace at will.
Words unprivileged(const Words& command) {
  return geteuid() == 0 ? Words{"setpriv", "--bounding-set=-all"} + command : command;
}

std::string build_plugin(const Workspace& workspace, const std::string& name, int room) {
  return build_program(workspace, "plugin.c",
                       {"-shared", "-fPIC", "-DNAME=" + name, "-DROOM=" + std::to_string(room)},
                       name + ".so");
}

TEST(Pid, LeavesSleepingCallsAndPendingSignalsAlone) {
  const auto child = start({cases_program(), "sleepers"});
  ASSERT_TRUE(settles_in(*child, {"S0"}));
  kill(child->pid(), SIGUSR1);
  for (int round = 0; round < 3; ++round) {
    const Threads threads = threads_of({"pid", pid_of(*child)});
    ASSERT_EQ(threads.size(), 7) << child->out();
    for (const auto& [id, thread] : threads) EXPECT_EQ(thread.stop, "end_of_stack") << thread.name;
    EXPECT_THAT(thread_named(threads, "alloca").functions(),
                HasSubstr("poll_with_alloca sleep_in"));
    ASSERT_TRUE(settles_in(*child, {"S0"}));
  }
  EXPECT_EQ(child->out(), "ready\n");
  EXPECT_EQ(std::stoull(status_of(child->pid(), "ShdPnd"), nullptr, 16), 1 << (SIGUSR1 - 1));
}

TEST(Pid, DoesNotGuessTheSizeOfASleepingThreadsFrame) {
  const Workspace workspace;
  for (const char* level : {"-O0", "-O1", "-O2"}) {
    const auto child =
        start({build_program(workspace, "cases.c", {level, "-fno-omit-frame-pointer"}), "litter"});
    EXPECT_THAT(thread_named(threads_of({"pid", pid_of(*child)}), "litter").functions(),
                HasSubstr("epoll_wait poll_below_litter start_thread "))
        << level;
  }
}

TEST(Pid, LeavesAStoppedProcessStopped) {
  const auto child = start({threads_program()});
  kill(child->pid(), SIGSTOP);
  ASSERT_TRUE(settles_in(*child, {"T0"}));
  EXPECT_EQ(threads_of({"pid", pid_of(*child)}).size(), 7);
  EXPECT_TRUE(settles_in(*child, {"T0"}));
  kill(child->pid(), SIGCONT);
  EXPECT_TRUE(settles_in(*child, {"S0"}));
}

TEST(Pid, SamplingLetsTimeoutsExpire) {
  const auto child = start({cases_program(), "ticks"});
  Child sampler({staged_path("bin/unspool"), "pid", pid_of(*child), "--samples", "1000000",
                 "--interval", "10", "--json"});
  ASSERT_TRUE(sampler.wait_for_output("poll_with_alloca"));
  const size_t before = lines_of(child->out()).size();
  EXPECT_TRUE(eventually([&] { return lines_of(child->out()).size() >= before + 3; }));
  EXPECT_THAT(child->out(), Not(HasSubstr("interrupted")));
}

TEST(Pid, LosesNoSignalEvenIfKilledHalfway) {
  const auto child = start({cases_program(), "signals"});
  std::mt19937 random(1);
  for (int round = 0; round < 25; ++round) {
    Child sampler({staged_path("bin/unspool"), "pid", pid_of(*child), "--samples", "1000000",
                   "--interval", "0", "--folded"});
    ASSERT_TRUE(eventually([&] { return status_of(child->pid(), "TracerPid") != "0"; }));
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 3000));
    kill(sampler.pid(), SIGKILL);
    EXPECT_EQ(sampler.wait().signal, SIGKILL);
    ASSERT_TRUE(settles_in(*child, {"S0", "R0"}));
  }
  EXPECT_EQ(child->out(), "ready\n");
}

TEST(Pid, KeepsUpWithThreadsThatComeAndGo) {
  for (const char* name : {"churn", "exec"}) {
    const auto child = start({cases_program(), name});
    const Outcome outcome =
        unspool({"pid", pid_of(*child), "--samples", "100", "--interval", "1", "--folded"});
    EXPECT_EQ(outcome.status, 0) << name << outcome;
    EXPECT_EQ(outcome.err, "") << name;
    EXPECT_THAT(outcome.out, HasSubstr(";main;")) << name;
    EXPECT_EQ(status_of(child->pid(), "TracerPid"), "0");
  }
}

TEST(Pid, DoesNotWaitForAThreadThatIsStuckNorStayAttachedToIt) {
  const auto child = start({cases_program(), "stuck"});
  ASSERT_TRUE(settles_in(*child, {"S0", "D0"}));
  // In this process, whose exit would otherwise do the detaching.
  symbolize::Symbolizer symbolizer;
  inspect::Sampler process(symbolizer, {});
  ASSERT_TRUE(process.open(child->pid()));
  const Result<const report::Report*> report = process.snapshot();
  ASSERT_TRUE(report);
  ASSERT_EQ((*report)->threads.size(), 2);
  EXPECT_EQ((*report)->threads[0].stop, unwind::StopReason::end_of_stack);
  EXPECT_EQ((*report)->threads[1].problem, "the thread is stuck in the kernel");
  EXPECT_FALSE((*report)->threads[1].trace.empty());
  EXPECT_TRUE(settles_in(*child, {"S0", "D0"}));
}

TEST(Pid, WorksAfterTheFirstThreadHasExited) {
  const auto child = start({cases_program(), "orphans"});
  ASSERT_TRUE(settles_in(*child, {"Z0", "S0"}));
  const Threads threads = threads_of({"pid", pid_of(*child)});
  ASSERT_EQ(threads.size(), 2);
  EXPECT_THAT(threads.begin()->second.functions(), HasSubstr("rest start_thread"));
  EXPECT_EQ(threads_of({"pid", std::to_string(threads.rbegin()->first)}).size(), 2);
}

TEST(Pid, ReadsFilesThatWereDeletedOrReplaced) {
  const Workspace workspace;
  const std::string program = workspace.path("copy");
  std::filesystem::copy(cases_program(), program);
  const std::string plugin = build_plugin(workspace, "original", 16);
  const auto child = start(unprivileged({program, "plugins", plugin}));
  ASSERT_TRUE(settles_in(*child, {"S0"}));
  std::filesystem::remove(program);
  std::filesystem::rename(build_plugin(workspace, "impostor", 900), plugin);

  const Words command{staged_path("bin/unspool"), "pid", pid_of(*child), "--json"};
  for (const Words& variant : {command, unprivileged(command)}) {
    const SeenThread thread = parse_threads(output_of(variant)).at(child->pid());
    EXPECT_THAT(thread.functions(), HasSubstr("original enter run_plugins main"));
    EXPECT_EQ(thread.stop, "end_of_stack");
  }
}

TEST(Pid, ReachesIntoOtherNamespaces) {
  REQUIRE_USER_NAMESPACES();
  const Workspace workspace;
  const auto child =
      start({"unshare", "--user", "--map-root-user", "--mount", "--pid", "--kill-child", "sh", "-c",
             R"(mount -t tmpfs none "$1" && cp "$2" "$1/hidden" && exec "$1/hidden")", "sh",
             workspace.root(), threads_program()});
  const int inner =
      std::stoi(read_file("/proc/" + pid_of(*child) + "/task/" + pid_of(*child) + "/children"));
  ASSERT_FALSE(std::filesystem::exists(workspace.path("hidden")));
  const Threads threads = threads_of({"pid", std::to_string(inner)});
  EXPECT_EQ(threads.size(), 7);
  EXPECT_THAT(threads.at(inner).functions(), HasSubstr("shop::finish"));
  for (const auto& [id, thread] : threads) EXPECT_EQ(thread.stop, "end_of_stack");
}

TEST(Pid, FollowsAPluginThatIsReplacedBetweenSamples) {
  const Workspace workspace;
  const std::string second = build_plugin(workspace, "second", 900);
  const auto child =
      start({cases_program(), "plugins", build_plugin(workspace, "first", 16), second});
  ASSERT_TRUE(settles_in(*child, {"S0"}));
  Child sampler(
      {staged_path("bin/unspool"), "pid", pid_of(*child), "--samples", "100000", "--json"});
  ASSERT_TRUE(sampler.wait_for_output("\"first\""));
  kill(child->pid(), SIGUSR1);
  ASSERT_TRUE(sampler.wait_for_output("\"second\""));
  kill(child->pid(), SIGKILL);
  const Outcome outcome = sampler.wait();
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("samples: the process has ended"));
  const Words samples = lines_of(outcome.out);
  EXPECT_TRUE(std::ranges::any_of(samples, [&](const std::string& sample) {
    return parse_threads(sample)
               .at(child->pid())
               .functions()
               .find("second enter run_plugins main") != std::string::npos;
  }));
}

TEST(Pid, FoldsSamplesOfASpinningThread) {
  const auto child = start({cases_program(), "spin"});
  const Outcome outcome =
      unspool({"pid", pid_of(*child), "--samples", "50", "--interval", "2", "--folded"});
  int total = 0;
  for (const std::string& line : lines_of(outcome.out)) {
    EXPECT_THAT(line, ContainsRegex("^cases;_start;.*;main(;.*)? [0-9]+$"));
    total += std::stoi(line.substr(line.rfind(' ')));
  }
  EXPECT_EQ(total, 50);
  EXPECT_THAT(outcome.out,
              ContainsRegex(";main;spin_on_clock;[^;]*clock_gettime;[^;]*(vdso|clock_gettime)"));
}

TEST(Pid, PrintsTheSamplesSoFarWhenInterrupted) {
  const auto child = start({cases_program(), "signals"});
  Child sampler({staged_path("bin/unspool"), "pid", pid_of(*child), "--samples", "1000000",
                 "--interval", "0", "--folded"});
  ASSERT_TRUE(eventually([&] { return status_of(child->pid(), "TracerPid") != "0"; }));
  kill(sampler.pid(), SIGINT);
  const Outcome outcome = sampler.wait();
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, HasSubstr(";main;"));
}

TEST(Pid, SaysWhyItIsRefused) {
  const auto complaint = [](const Words& command) {
    const Outcome outcome = run(command);
    return std::to_string(outcome.status) + " " + outcome.err;
  };
  const Words pid{staged_path("bin/unspool"), "pid"};
  EXPECT_EQ(complaint(pid + Words{"2147483647"}),
            "1 unspool: process 2147483647: no such process\n");
  EXPECT_THAT(complaint(pid + Words{"0"}), HasSubstr("2 unspool: PID"));
  EXPECT_THAT(complaint(pid + Words{"1", "--samples", "0"}), HasSubstr("2 unspool: --samples"));

  const auto secret = start(unprivileged({cases_program(), "undumpable"}));
  EXPECT_THAT(complaint(unprivileged(pid + Words{pid_of(*secret)})), HasSubstr("CAP_SYS_PTRACE"));

  const auto child = start({cases_program(), "rest"});
  {
    const Child strace({"strace", "-p", pid_of(*child)});
    ASSERT_TRUE(strace.wait_for_output("attached"));
    EXPECT_THAT(complaint(pid + Words{pid_of(*child)}),
                AllOf(HasSubstr("another tracer"), HasSubstr(pid_of(strace))));
  }
  kill(child->pid(), SIGKILL);
  ASSERT_TRUE(settles_in(*child, {"Z0"}));
  EXPECT_THAT(complaint(pid + Words{pid_of(*child)}), HasSubstr("the process has ended"));
}

// A test may not change the system's settings, so these reasons are checked from the facts on.
TEST(Pid, ExplainsYamaAndOtherUsers) {
  using inspect::explain_refusal;
  EXPECT_THAT(explain_refusal({.scope = 1}).message,
              AllOf(HasSubstr("ptrace_scope"), HasSubstr("sysctl")));
  EXPECT_THAT(explain_refusal({.privileged = true, .scope = 3}).message,
              HasSubstr("ptrace_scope is 3"));
  EXPECT_THAT(explain_refusal({.same_user = false, .scope = 1}).message, HasSubstr("another user"));
  EXPECT_THAT(explain_refusal({.privileged = true, .scope = 1}).message, HasSubstr("seccomp"));
}

}  // namespace
}  // namespace unspool::testing
