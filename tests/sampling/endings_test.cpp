// How a profiled run ends, and what is said where there can be no profile.

#include <unistd.h>

#include <csignal>

#include "sampling/profiled.hpp"
#include "support/tools.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;
namespace fs = std::filesystem;

class ProfiledRun : public Test {
 protected:
  Outcome unspool_profile(const Words& options, const Words& command) const {
    return run(profile_command(options, command), {{}, "", folder.root()});
  }

  int samples_so_far() const { return Folded(read_file(stacks)).count({";in_parent;"}); }

  std::string static_program() const {
    return folder.build("fixed", {"gcc", "-static", "-w", sampling_source("busy.c")});
  }

  Workspace folder;
  std::string stacks = folder.path("stacks.folded");
};

TEST_F(ProfiledRun, LeavesItsProfileAndPassesItsEndOn) {
  const std::pair<const char*, int> endings[] = {
      {"crash", 128 + SIGSEGV}, {"overflow", 128 + SIGSEGV}, {"_exit", 7}, {"kill", 128 + SIGKILL}};
  for (const auto& [way, status] : endings) {
    const Profiled result = profile(folder, busy({"ending", way}));
    EXPECT_EQ(result.outcome.status, status) << way;
    EXPECT_EQ(result.outcome.signal, std::max(status - 128, 0)) << way;
    EXPECT_THAT(samples_so_far(), is_about(100)) << way;
    EXPECT_EQ(report_count(result.outcome), status == 128 + SIGSEGV ? 1U : 0U) << way;
  }
}

TEST_F(ProfiledRun, GetsTheSignalsThatAreSentToTheCommandOrItsGroup) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    for (const int sign : {1, -1}) {
      fs::remove(stacks);
      Child child(Words{"env", "--default-signal"} +
                  profile_command({"-o", stacks}, busy({"ending", "wait"})));
      ASSERT_TRUE(child.wait_for_output("ready"));
      kill(sign * child.pid(), signal);
      EXPECT_EQ(child.wait().signal, signal);
      EXPECT_THAT(samples_so_far(), is_about(100));
    }
  }
}

TEST_F(ProfiledRun, GetsATerminalsCtrlCOnce) {
  write_file(folder.path("terminal.py"), R"(
import os, pty, sys
child, terminal = pty.fork()
if child == 0:
    os.execvp(sys.argv[1], sys.argv[1:])
os.read(terminal, 100)
os.write(terminal, b"\x03")
print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
)");
  const std::string counts = R"(
import signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
print("ready", flush=True)
signal.sigwait([signal.SIGINT])
sys.exit(42 if signal.sigtimedwait([signal.SIGINT], 0.3) else 41)
)";
  EXPECT_EQ(output_of(Words{"/usr/bin/python3", folder.path("terminal.py")} +
                      profile_command({"-o", stacks}, {"/usr/bin/python3", "-c", counts})),
            "41\n");
  EXPECT_TRUE(fs::exists(stacks));
}

TEST_F(ProfiledRun, StopsAndGoesOnWithTheCommand) {
  Child child(profile_command({"-o", stacks}, {"sh", "-c", "echo $$; exec sleep 100"}));
  ASSERT_TRUE(child.wait_for_output("\n"));
  const auto settle_in = [&](const std::string& state) {
    const auto is_so = [&](int id) {
      return count_of(read_file("/proc/" + std::to_string(id) + "/stat"), ") " + state) != 0;
    };
    for (int tries = 0; tries < 1000; ++tries, usleep(10000)) {
      if (is_so(child.pid()) && is_so(std::stoi(child.out()))) return true;
    }
    return false;
  };
  kill(child.pid(), SIGTSTP);
  EXPECT_TRUE(settle_in("T"));
  kill(child.pid(), SIGCONT);
  EXPECT_TRUE(settle_in("S"));
  kill(child.pid(), SIGTERM);
  EXPECT_EQ(child.wait().signal, SIGTERM);
}

TEST_F(ProfiledRun, SaysThatAChildIsStillRunning) {
  const Outcome outcome =
      unspool_profile({}, {"sh", "-c", "sleep 2 > /dev/null 2>&1 & echo $!; sleep 0.2"});
  EXPECT_THAT(outcome.err, HasSubstr("process " + lines_of(outcome.out)[0] + " is still running"));
}

TEST_F(ProfiledRun, LeavesItsProfileEvenIfTheWholeGroupIsKilled) {
  Child child(profile_command({"-o", stacks}, busy({"ending", "wait"})));
  ASSERT_TRUE(child.wait_for_output("ready"));
  kill(-child.pid(), SIGKILL);
  ASSERT_TRUE(child.wait_for_output("wrote"));
  EXPECT_THAT(child.err(), HasSubstr("unspool itself was killed"));
  EXPECT_THAT(samples_so_far(), is_about(100));
}

TEST_F(ProfiledRun, SurvivesAProgramThatOverwritesTheSamples) {
  const Profiled result = profile(folder, busy({"scribble"}));
  EXPECT_EQ(result.outcome.status, 0);
  EXPECT_THAT(result.outcome.err, HasSubstr("the program has overwritten some of the samples"));
}

TEST_F(ProfiledRun, HasTheDescriptorsAndInputThatItWouldHaveAlone) {
  const Words command = {"sh", "-c", "cat; ls /proc/self/fd"};
  EXPECT_EQ(output_of(profile_command({"-o", stacks}, command), {{}, "hats\n"}),
            output_of(command, {{}, "hats\n"}));
}

TEST_F(ProfiledRun, IsRefusedForAStaticProgram) {
  const Outcome outcome = unspool_profile({}, {static_program(), "ending", "_exit"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, ContainsRegex("fixed cannot be profiled: it is static.*unspool pid"));
  EXPECT_FALSE(fs::exists(folder.path("profile.svg")));
}

TEST_F(ProfiledRun, IsRefusedForAProgramThatRunsAsAnotherUser) {
  const std::string program = folder.path("privileged");
  fs::copy_file("/bin/true", program);
  REQUIRE(chown(program.c_str(), getuid() + 1, getgid()) == 0, "giving a file away takes root");
  fs::permissions(program, fs::perms::set_uid, fs::perm_options::add);
  const Outcome outcome = unspool_profile({}, {program});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err,
              ContainsRegex("privileged cannot be profiled: .*set-user-ID.*unspool pid"));
}

TEST_F(ProfiledRun, NamesTheChildrenThatHaveNoSamplesAndCountsTheirTime) {
  const Outcome outcome = unspool_profile(
      {}, {"sh", "-c", R"("$0" executed; env -i "$1" executed)", static_program(), busy({})[0]});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("fixed cannot be profiled: it is static"),
                                 HasSubstr("busy cannot be profiled: it was started without"),
                                 ContainsRegex("0.[12][0-9] s of .* CPU time is in no sample"),
                                 EndsWith("wrote profile.svg\n")));
}

TEST_F(ProfiledRun, CountsThreadsThatCanHaveNoTimer) {
  const Outcome outcome =
      run(Words{"prlimit", "--sigpending=0"} + profile_command({"-o", stacks}, busy({"threads"})));
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("3 threads could not be sampled"));
}

TEST_F(ProfiledRun, IsNotStartedWithOptionsThatCannotWork) {
  fs::create_directory(folder.path("taken.svg"));
  const std::tuple<Words, int, const char*> cases[] = {
      {{"-o", "out.png"}, 2, "ends in .svg, .folded or .pb.gz"},
      {{"-o", busy({})[0]}, 2, "ends in .svg, .folded or .pb.gz"},
      {{"-o", "missing/out.svg"}, 1, "missing/out.svg: No such file"},
      {{"-o", "taken.svg"}, 1, "not a regular file"},
      {{"--frequency", "0"}, 2, "--frequency: expected 1 to"}};
  for (const auto& [options, status, message] : cases) {
    const Outcome outcome = unspool_profile(options, {"echo", "started"});
    EXPECT_EQ(outcome.status, status) << message;
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
  EXPECT_EQ(unspool_profile({}, {"./missing"}).status, 127);
  EXPECT_EQ(unspool_profile({}, {folder.root()}).status, 126);
  EXPECT_FALSE(fs::exists(folder.path("profile.svg")));
}

TEST_F(ProfiledRun, WritesElsewhereIfItsFolderIsGone) {
  fs::create_directory(folder.path("gone"));
  fs::create_directory(folder.path("spare"));
  fs::create_symlink("stacks.folded", folder.path("link.folded"));
  const Outcome outcome =
      run(profile_command({"-o", "gone/out.svg", "-o", "link.folded"}, {"rmdir", "gone"}),
          {{"TMPDIR=" + folder.path("spare")}, "", folder.root()});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("cannot write gone/out.svg"),
                                 ContainsRegex("wrote [^ ]*/spare/unspool-.*/out.svg")));
  EXPECT_TRUE(fs::exists(fs::directory_iterator(folder.path("spare"))->path() / "out.svg"));
  EXPECT_TRUE(fs::exists(stacks));
}

}  // namespace
}  // namespace unspool::testing
