#include <csignal>

#include "crash/subjects.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;

const std::string short_deadline = "UNSPOOL_DEADLINE_MS=300";

TEST(Hardship, AFullPipeDoesNotKeepTheProcessAlive) {
  const Workspace folder;
  const Outcome outcome = crash("full_pipe", Mode::preloaded,
                                {short_deadline, "UNSPOOL_REPORT_DIR=" + folder.path("")});
  EXPECT_EQ(outcome.signal, SIGSEGV);
  EXPECT_FALSE(std::filesystem::is_empty(folder.root()));
}

TEST(Hardship, ABrokenPipeDoesNotChangeTheSignal) {
  EXPECT_EQ(crash("broken_pipe").signal, SIGABRT);
}

TEST(Hardship, AFaultOrHangInsideTheHandlerLosesOnlyWhatItWasAfter) {
  for (const auto& [kind, words] : {std::pair{"faulting_what", "FaultingWhat\nwarning: .*fault"},
                                    std::pair{"hanging_what", "HangingWhat\nwarning: .*of time"}}) {
    const Outcome outcome = crash(kind, Mode::preloaded, {"UNSPOOL_DEADLINE_MS=3000"});
    EXPECT_EQ(outcome.signal, SIGABRT);
    EXPECT_THAT(outcome.err, ContainsRegex(words));
    EXPECT_THAT(functions_in(outcome.err), Contains("main"));
  }
}

TEST(Hardship, ALibraryThatIsTruncatedWhileMappedStillGivesAReport) {
  const Workspace workspace;
  write_file(workspace.path("plugin.c"), "int function(void) { return 1; }");
  for (const Words& keep_first_page : {Words{}, Words{"keep"}}) {
    const std::string plugin = workspace.build("plugin.so", {"gcc", "-shared", "-g", "plugin.c"});
    const Outcome outcome =
        run(command_for("truncates.c", Mode::preloaded) + Words{plugin} + keep_first_page);
    EXPECT_EQ(outcome.signal, SIGBUS);
    EXPECT_THAT(outcome.err, HasSubstr("crashed: SIGBUS, execution at address"));
    EXPECT_THAT(outcome.err, HasSubstr(keep_first_page.empty()
                                           ? " in main at "
                                           : "stopped: damaged unwind information for plugin.so"));
  }
}

TEST(Hardship, AFaultIsFatalEvenIfItsAddressIsMappedAgainMeanwhile) {
  EXPECT_EQ(crash("unmapped").signal, SIGSEGV);
}

TEST(Hardship, RunningOutOfDescriptorsLosesNothing) {
  const Outcome outcome = crash("no_descriptors");
  EXPECT_EQ(outcome.signal, SIGSEGV);
  EXPECT_THAT(functions_in(outcome.err), IsSupersetOf({"main", "idle"})) << outcome;
}

TEST(Hardship, RunningOutOfAddressSpaceStillGivesAReport) {
  const Outcome outcome = crash("no_memory");
  EXPECT_EQ(outcome.signal, SIGSEGV);
  EXPECT_THAT(outcome.err, HasSubstr(place_of("crashes.cpp", "the faulting store")));
}

TEST(Hardship, TheCoreShowsTheOriginalFault) {
  // gdb sees each signal as the kernel would write it into a core, whatever core_pattern says.
  for (const char* kind : {"threads", "trap"}) {
    const std::string show =
        "printf \"seen %d %d %p %p %p\\n\", $_siginfo.si_signo, "
        "$_siginfo.si_code, $_siginfo._sifields._sigfault.si_addr, $pc, $sp";
    const std::string go_on = kind == std::string("trap") ? "signal SIGTRAP" : "continue";
    const Outcome outcome = run({"gdb", "-nx", "-batch", "-ex", "handle SIG33 nostop noprint pass",
                                 "-ex", "run", "-ex", show, "-ex", go_on, "-ex", show, "--args",
                                 program("crashes.cpp", Mode::linked), kind});
    Words seen = lines_of(outcome.out);
    std::erase_if(seen, [](const std::string& line) { return !line.starts_with("seen "); });
    ASSERT_EQ(seen.size(), 2U) << outcome;
    EXPECT_EQ(seen[0], seen[1]);
    EXPECT_EQ(report_count(outcome), 1U);
  }
}

}  // namespace
}  // namespace unspool::testing
