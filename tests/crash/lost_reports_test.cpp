// Crashes in places and states that make it easy to lose the report, or to get it wrong.

#include "crash/reports.hpp"
#include "support/tools.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;

INSTANTIATE_TEST_SUITE_P(, Report, Values(Mode::preloaded, Mode::linked), mode_name);

TEST_F(PreloadedReport, OfALibrarysConstructor) {
  expect_report(crash_in_library("library_constructor", Mode::preloaded), null_write,
                {"fault", "set_up_library"});
  expect_report(crash_in_library("library_constructor_overflow", Mode::preloaded), overflow,
                {"descend", "set_up_library"});
}

TEST_P(Report, OfALibrarysDestructor) {
  expect_report(crash_in_library("library_destructor", GetParam()), null_write,
                {"fault", "tear_down_library"});
  expect_report(crash_in_library("library_destructor_overflow", GetParam()), overflow,
                {"descend", "tear_down_library"});
}

TEST_P(Report, OfAnOverflowInTheProgramsDestructor) {
  expect_report(crash_of("ends_badly.c", {"destructor"}), overflow, {"descend", "tear_down"});
}

TEST_P(Report, OfAnOverflowInAKeysDestructor) {
  for (const char* kind : {"key", "key_last_round", "key_of_main"}) {
    SCOPED_TRACE(kind);
    expect_report(crash_of("ends_badly.c", {kind}), overflow, {"descend", "destroy_value"});
  }
}

TEST_P(Report, OfAnOverflowAsTheLastThreadEndsTheProgram) {
  expect_report(crash_of("ends_badly.c", {"exit_of_last_thread"}), overflow,
                {"descend", "at_exit"});
}

TEST_P(Report, OfAFaultOnAThreadOfTheCLibrarys) {
  for (const char* service : {"timer", "aio", "lookup"}) {
    SCOPED_TRACE(service);
    expect_report(crash_of("libc_threads.c", {service, "fault"}), null_write,
                  {"fault", "notified"});
  }
}

TEST_P(Report, OfAnOverflowOnAThreadOfTheCLibrarys) {
  for (const char* service : {"timer", "aio", "lookup"}) {
    SCOPED_TRACE(service);
    expect_report(crash_of("libc_threads.c", {service, "overflow"}), overflow,
                  {"descend", "notified"});
  }
}

TEST_F(PreloadedReport, OfAFaultInsideTheCLibrarysLookupThread) {
  expect_report(crash_of("libc_threads.c", {"lookup", "bad_name"}),
                "SIGSEGV, read from address 0x8 (a member at offset 8 of a null pointer)",
                {"handle_requests"});
}

TEST_P(Report, OfFramesThatStepOverTheGuardPage) {
  for (int size = 8; size <= 200 && !HasFailure(); size += size < 100 ? 12 : 50) {
    SCOPED_TRACE(std::to_string(size) + " KiB");
    expect_report(run_here(command_for("large_frames.c", GetParam()) + Words{std::to_string(size)}),
                  overflow, {"descend", "overflow", "start_thread"});
  }
}

TEST_P(Report, WithNoMappingsLeft) {
  if (std::stol(read_file("/proc/sys/vm/max_map_count")) > 2'000'000) {
    GTEST_SKIP() << "vm.max_map_count is too high to reach";
  }
  expect_raw_frames("mappings");
  expect_raw_frames("everything");
  // A deep trace and many threads want far more than the spare memory.
  const Outcome crowded = crash_of("exhausted.c", {"crowded_overflow"});
  expect_report(crowded, overflow, {"??", "??", "??"});
  EXPECT_THAT(crowded.err, AllOf(HasSubstr("/exhausted"), HasSubstr("some threads are left out")));
}

TEST_F(PreloadedReport, OfAnOverflowWithLittleMemoryLeftToLock) {
  const Outcome outcome = crash_of("hard_places.c", {"locked_memory"});
  EXPECT_THAT(outcome.err, HasSubstr(") crashed: " + overflow));
}

TEST_F(PreloadedReport, AfterManyVforkChildrenHaveRedirectedDescriptor2) {
  expect_report(crash_of("hard_places.c", {"redirected_children"}), null_write, {"fault", "main"});
}

TEST_P(Report, WithNoAddressSpaceLeft) { expect_raw_frames("address_space"); }

TEST_P(Report, WithNoRoomToQueueSignals) {
  expect_report(crash_of("exhausted.c", {"signal_queue"}), null_write,
                {"fault", "fault_when_ready"});
}

TEST_P(Report, WithThreadLocalStorageSmashed) {
  for (const char* kind : {"tls_of_main", "tls_of_worker", "tls_zeroed"}) {
    SCOPED_TRACE(kind);
    expect_report(crash_of("odd_state.c", {kind}), null_write, {"fault", "smash_tls"});
  }
}

#ifdef __x86_64__
TEST_P(Report, WithTheAlignmentCheckOn) {
  expect_report(crash_of("odd_state.c", {"alignment_check"}), null_write,
                {"fault", "check_alignment", "main"});
  const Outcome misaligned = crash_of("odd_state.c", {"misaligned"});
  expect_report(misaligned, "SIGBUS", {"check_alignment", "main"}, SIGBUS);
  EXPECT_THAT(misaligned.err, Not(HasSubstr("null pointer")));
}
#endif

TEST_P(Report, BesideAThreadWithATinyAlternateStack) {
  const Outcome outcome = crash_of("odd_state.c", {"tiny_neighbour"});
  expect_report(outcome, null_write, {"fault", "main"});
  EXPECT_THAT(functions_in(outcome.err), Contains("idle_with_tiny_stack"));
  EXPECT_THAT(outcome.err, Not(HasSubstr("crashed too")));
}

TEST_F(PreloadedReport, BesideAHandlerOnASmallAlternateStack) {
  const Outcome outcome = crash_of("small_stacks.c", {"crash"});
  expect_report(outcome, null_write, {"fault", "main"});
  EXPECT_THAT(functions_in(outcome.err), Contains("on_small_stack"));
  EXPECT_THAT(outcome.err, Not(HasSubstr("crashed too")));
}

TEST_P(Report, ShowsThreadsThatAreHardToListOrToSignal) {
  for (const char* way : {"no_queue", "no_proc"}) {
    SCOPED_TRACE(way);
    const Outcome outcome = run_here(command_for("hidden_threads.c", GetParam()) + Words{way});
    REQUIRE(outcome.status != 77, "user namespaces are refused here");
    EXPECT_EQ(outcome.signal, SIGSEGV);
    EXPECT_EQ(report_count(outcome), 1U);
    // Names may be out of reach too.
    EXPECT_EQ(count_of(outcome.err, "  #1  0x"), 2U) << outcome;
  }
}

TEST_F(PreloadedReport, InASandboxThatForbidsACallOfOurs) {
  for (const char* rule : {"sigaltstack", "getpid", "openat", "tgkill", "clock_gettime",
                           "rt_sigaction", "rt_sigreturn"}) {
    SCOPED_TRACE(rule);
    const Outcome outcome =
        crash_as_alone("sandboxed.c", {rule, "prctl", "crash"}, Mode::preloaded);
    // With no files there are no names.
    expect_report(outcome, null_write,
                  rule == std::string("openat") ? Words{"??", "??"} : Words{"fault", "main"});
  }
}

TEST_P(Report, OfAShadowStackOrMemoryTagFault) {
  // SEGV_MTEAERR, SEGV_MTESERR and SEGV_CPERR, which older headers lack.
  for (const auto& [code, words] :
       {std::pair{"8", "tag"}, {"9", "tag"}, {"10", "shadow|control"}}) {
    SCOPED_TRACE(code);
    const Outcome outcome = crash_of("fault_code.c", {code});
    expect_report(outcome, "SIGSEGV", {"send_fault", "main"});
    EXPECT_THAT(outcome.err.substr(0, outcome.err.find("\nThread")),
                AllOf(ContainsRegex(words), Not(HasSubstr("null pointer"))));
  }
}

TEST_P(Report, GoesToADescriptor2ThatWasRedirected) {
  Words ways = {"dup2",          "freopen",     "close_dup", "append",
                "dup2_in_place", "lowest_copy", "as_perl"};
  // It sets close-on-exec, which when linked is taken as the mark of a data file.
  if (GetParam() == Mode::preloaded) ways.emplace_back("dup3");
  if (GetParam() == Mode::preloaded) ways.emplace_back("close_fcntl");
  // Linked, each of these looks just like its opposite.
  ways.emplace_back(GetParam() == Mode::linked ? "write_only_data" : "dup2_read_write");
  for (const std::string& way : ways) {
    SCOPED_TRACE(way);
    Outcome outcome = run_here(command_for("descriptor_two.c", GetParam()) + Words{way});
    EXPECT_EQ(outcome.err, "");
    outcome.err = read_file(folder.path("two"));
    EXPECT_THAT(outcome.err, StartsWith("its own\n"));
    expect_report(outcome, null_write, {"fault", "main"});
    std::filesystem::remove(folder.path("two"));
  }
}

TEST_P(Report, StaysOutOfWhatOnlyReusesDescriptor2AndIsStillSaved) {
  Words ways = {"data",   "journal",      "data_after_dup2",     "data_after_fclose",
                "socket", "private_copy", "data_that_is_tested", "terminal_master"};
  if (GetParam() == Mode::preloaded) {
    ways = ways + Words{"write_only_data", "socket_at_both", "data_after_odd_freopen",
                        "data_after_odd_fclose", "data_after_odd_range"};
  }
  for (const std::string& way : ways) {
    SCOPED_TRACE(way);
    const Workspace reports;
    const Outcome outcome = run_here(command_for("descriptor_two.c", GetParam()) + Words{way},
                                     {"UNSPOOL_REPORT_DIR=" + reports.root().string()});
    EXPECT_EQ(outcome.status, 128 + SIGSEGV);
    EXPECT_EQ(read_file(folder.path("two")), "its own\n");
    std::filesystem::remove(folder.path("two"));

    Words saved;
    for (const auto& file : std::filesystem::directory_iterator(reports.root())) {
      saved.push_back(file.path());
    }
    ASSERT_THAT(saved, SizeIs(1));
    const std::string report = output_of({unspool_command(), "symbolize", saved[0]});
    EXPECT_THAT(report, HasSubstr(null_write));
    EXPECT_TRUE(crashed_in(report, {"fault", "main"}));
  }
}

}  // namespace
}  // namespace unspool::testing
