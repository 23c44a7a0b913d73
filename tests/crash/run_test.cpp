#include <csignal>

#include "crash/subjects.hpp"
#include "support/tools.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;

Outcome unspool_run(const Words& arguments, const RunOptions& options = {}) {
  return run(Words{unspool_command(), "run"} + arguments, options);
}

TEST(Run, AHealthyProgramKeepsItsArgumentsStreamsAndStatus) {
  const Outcome outcome = unspool_run(
      {"sh", "-c", "cat; printf '<%s>' \"$@\"; exit 7", "sh", "--help", "", "[a,b]", "--"},
      {.input = "in"});
  EXPECT_EQ(outcome.status, 7);
  EXPECT_EQ(outcome.out, "in<--help><><[a,b]><-->");
  EXPECT_EQ(outcome.err, "");
}

TEST(Run, AChildsCrashIsReportedToo) {
  const Outcome outcome =
      unspool_run({"--", "sh", "-c", program("crashes.cpp") + " write; echo $?"});
  EXPECT_EQ(outcome.out, "139\n");
  EXPECT_EQ(report_count(outcome), 1U);
}

TEST(Run, AProgramThatLinksUsAndIsPreloadedTooGivesOneReport) {
  for (const auto& [kind, signal] : {std::pair{"write", SIGSEGV}, std::pair{"abort", SIGABRT}}) {
    const Outcome outcome =
        run({unspool_command(), "run", program("crashes.cpp", Mode::linked), kind});
    EXPECT_EQ(outcome.signal, signal);
    EXPECT_EQ(report_count(outcome), 1U) << outcome;
  }
}

TEST(Run, AHandlerStillHasTheStackThatALinkedProgramHasPrepared) {
  const Outcome outcome =
      unspool_run({program("own_handler.c", Mode::linked), "overflow", "before"});
  EXPECT_EQ(outcome.status, 42);
  EXPECT_EQ(report_count(outcome), 1U) << outcome;
}

TEST(Run, AVforkChildsCrashDoesNotHideItsParents) {
  const Outcome outcome = unspool_run({program("endings.c"), "vfork"});
  EXPECT_EQ(outcome.signal, SIGABRT);
  EXPECT_EQ(report_count(outcome), 2U) << outcome;
}

TEST(Run, AContainersFirstProcessEndsAsItDoesWithoutUs) {
  REQUIRE_USER_NAMESPACES();
  const Words container = {"unshare", "--map-root-user", "--pid", "--fork"};
  for (const auto& [way, reports] :
       {std::pair{"abort", 1U}, std::pair{"breakpoint", 1U}, std::pair{"signal_from_child", 0U}}) {
    const Outcome outcome = run(container + command_for("endings.c", Mode::preloaded) + Words{way});
    SCOPED_TRACE(Message() << way << ": " << outcome);
    EXPECT_EQ(outcome.status, run(container + Words{program("endings.c"), way}).status);
    EXPECT_EQ(report_count(outcome), reports);
    // /proc is still the outer one, where our only thread has another ID.
    EXPECT_EQ(count_of(outcome.err, "\nThread"), reports);
    EXPECT_EQ(count_of(outcome.err, "another PID namespace"), reports);
  }
}

TEST(Run, AnIgnoredSignalStaysIgnored) {
  const std::string script = "trap '' TRAP; exec \"$0\" run -- sh -c 'kill -TRAP $$; echo alive'";
  EXPECT_EQ(output_of({"sh", "-c", script, unspool_command()}), "alive\n");
}

TEST(Run, ASignalThatIsHandledIsNoCrash) {
  const Outcome outcome = unspool_run({"sh", "-c", "trap 'echo caught' ABRT; kill -ABRT $$"});
  EXPECT_EQ(outcome.out + outcome.err, "caught\n");
}

TEST(Run, MistakesAreNamed) {
  const auto fails = [](int status, const std::string& words) {
    return AllOf(Field(&Outcome::status, status), Field(&Outcome::err, HasSubstr(words)));
  };
  EXPECT_THAT(unspool_run({"--", "/no/such"}), fails(127, "cannot run /no/such: No such file"));
  EXPECT_THAT(unspool_run({"--", "/"}), fails(126, "Permission denied"));
  EXPECT_THAT(unspool_run({}), fails(2, "PROGRAM"));
  EXPECT_THAT(unspool_run({"--dump-signal", "SEGV", "true"}), fails(2, "--dump-signal"));
  EXPECT_THAT(unspool_run({"--deadline", "0", "true"}), fails(2, "--deadline"));
  EXPECT_THAT(unspool_run({"true"}, {.environment = {"UNSPOOL_DEADLINE_MS=5s"}}),
              fails(0, "ignoring UNSPOOL_DEADLINE_MS=5s"));
}

TEST(Run, WorksFromAFolderWithASpace) {
  namespace fs = std::filesystem;
  const Workspace workspace;
  const fs::path prefix = workspace.root() / "my tools";
  fs::create_directories(prefix / "bin");
  fs::copy_file(unspool_command(), prefix / "bin/unspool");
  fs::create_directory_symlink(staged_path("lib"), prefix / "lib");
  const Outcome outcome = run({prefix / "bin/unspool", "run", program("crashes.cpp"), "write"},
                              {.environment = {"XDG_CACHE_HOME=" + workspace.path("cache")}});
  EXPECT_EQ(report_count(outcome), 1U) << outcome;
}

TEST(Run, ColorsATerminalUnlessAskedNotTo) {
  const Words on_terminal = {"script", "-qc",
                             unspool_command() + " run " + program("crashes.cpp") + " write",
                             "/dev/null"};
  EXPECT_THAT(run(on_terminal, {.environment = {"TERM=xterm", "NO_COLOR="}}).out,
              HasSubstr("\033[1;31mcrashes (pid"));
  EXPECT_THAT(run(on_terminal, {.environment = {"TERM=xterm", "NO_COLOR=1"}}).out,
              AllOf(HasSubstr("crashed"), Not(HasSubstr("\033"))));
}

}  // namespace
}  // namespace unspool::testing
