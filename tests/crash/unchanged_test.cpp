// Healthy programs must not be able to tell that the crash handler or the profiler is there.

#include "crash/unchanged.hpp"
#include "support/tools.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;

/// Every command that takes one word from each list.
std::vector<Words> each_of(const std::vector<Words>& choices) {
  std::vector<Words> commands = {{}};
  for (const Words& words : choices) {
    std::vector<Words> longer;
    for (const Words& command : commands) {
      for (const std::string& word : words) longer.push_back(command + Words{word});
    }
    commands = longer;
  }
  return commands;
}

/// Each row is a source in programs/ and its arguments.
std::vector<Words> healthy_programs() {
  const std::vector<std::vector<Words>> groups = {
      each_of({{"roomy_handler.c"},
               {"main", "worker", "fiber", "neighbour", "disabled", "fault", "like_go"},
               {"300", "2000"}}),
      {{"locks_memory.c", "0", "0", "0"},
       {"locks_memory.c", "0", "0", "24"},
       // With the C library, these come to about 7 of the 8 MiB.
       {"locks_memory.c", "4608", "0", "0"},
       {"locks_memory.c", "0", "4608", "0"},
       {"locks_memory.c", "0", "3072", "12"},
       {"locks_libraries.cpp"},
       {"crowd.c", "threads", "18000"}},
      each_of({{"sandboxed.c"},
               {"sigaltstack", "getpid"},
               {"prctl", "seccomp"},
               {"threads", "slow_threads", "older_thread", "starting_thread", "faults", "fork",
                "exec"}}),
      each_of({{"reads_back.c"}, {"actions", "many_actions", "mask", "full_mask", "stacks"}}),
      each_of({{"blocks_signals.c"},
               {"unblock", "sigsuspend", "sigwait", "signalfd", "ignore"},
               {"one", "all"}}),
      each_of(
          {{"recovers.cpp"}, {"jump", "throw", "setcontext", "edit"}, {"plain", "onstack", "own"}}),
      each_of({{"sandboxed.c"}, {"sigaltstack"}, {"prctl"}, {"system", "popen"}}),
      each_of({{"ignores_signals.c"}, {"sent", "exec", "posix_spawn", "system", "two_threads"}}),
      {{"jumps_out_of_wait.c"},
       {"deep_faults.c"},
       {"large_handler.c", "probe"},
       {"large_handler.c", "jump"},
       {"on_own_stack.c", "look", "16"},
       {"on_own_stack.c", "look", "64"}},
      each_of({{"sets_masks.c"}, {"attributes", "sigsetmask"}}),
      each_of({{"waits_with_mask.c"},
               {"sigsuspend", "ppoll", "fortified_ppoll", "epoll_pwait2"},
               {"before", "during"}}),
      each_of({{"small_stacks.c"}, {"execve", "execlp", "jump"}}),
      each_of({{"forks.c"}, {"fork", "worker", "vfork", "busy"}}),
      each_of({{"tight_space.c"}, {"now", "exec"}, {"block", "threads"}}),
      each_of({{"computes.c"},
               {"own_timers", "waits", "long_reads", "changes_user", "keeps_errno", "libraries",
                "few_queued_signals", "resets_signals", "resets_signals_after_vfork", "full_masks",
                "reuses_alternate_stack", "sandbox", "shared_sandbox", "no_handlers",
                "no_handlers_at_all"}}),
  };
  std::vector<Words> rows;
  for (const auto& group : groups) rows.insert(rows.end(), group.begin(), group.end());
  return rows;
}

std::string row_name(const TestParamInfo<Words>& info) {
  std::string name;
  for (const std::string& word : info.param) name += "_" + word.substr(0, word.find('.'));
  return name.substr(1);
}

class Unchanged : public TestWithParam<Words> {};

TEST_P(Unchanged, RunsAsItDoesAlone) {
  Words command = GetParam();
  command[0] = program(command[0]);
  expect_unchanged(command);
}

INSTANTIATE_TEST_SUITE_P(, Unchanged, ValuesIn(healthy_programs()), row_name);

TEST(UnchangedInASandbox, ThatIsThereBeforeUnspool) {
  const Words subject = {program("sandboxed.c"), "inherited", "", "both"};
  for (const char* rule : {"sigaltstack", "getpid"}) {
    const Effects result =
        run_in_fresh_folder(Words{subject[0], rule, "prctl", "command"} + under_unspool(subject));
    EXPECT_EQ(result.outcome.out + result.outcome.err, "done\n") << rule;
    EXPECT_THAT(result.files, IsEmpty());
  }
}

int extra_mappings(const std::string& what, int threads) {
  const Words command = {program("crowd.c"), what, std::to_string(threads)};
  return std::stoi(output_of(under_unspool(command))) - std::stoi(output_of(command));
}

TEST(UnchangedMappings, TwoThreadsCostAtMostOne) {
  for (const int threads : {10, 100, 2000}) {
    EXPECT_LE(extra_mappings("mappings", threads), threads / 2);
  }
}

TEST(UnchangedMappings, ThreadsThatHaveEndedCostNone) {
  EXPECT_LE(extra_mappings("mappings_left", 2000), extra_mappings("mappings_left", 10));
}

#ifdef __x86_64__
class UnchangedChildOf32Bits : public TestWithParam<Words> {};

TEST_P(UnchangedChildOf32Bits, HearsNothingFromItsLoader) {
  const std::string loader = "/lib/ld-linux.so.2";
  const Workspace workspace;
  // With no C library, since Debian's 32-bit compiler conflicts with the cross compilers.
  write_file(workspace.path("child.s"), R"(
    .globl _start
    _start: push $0x0a6968  # "hi\n"
            mov $4, %eax; mov $1, %ebx; mov %esp, %ecx; mov $3, %edx; int $0x80  # write
            mov $1, %eax; mov $0, %ebx; int $0x80  # exit
  )");
  const std::string child = workspace.build(
      "child", {"gcc", "-m32", "-nostdlib", "-pie", "-Wl,--dynamic-linker=" + loader, "child.s"});
  REQUIRE(run({"env", child}).out == "hi\n", "32-bit programs do not run here");
  const std::string& way = GetParam()[0];
  expect_unchanged(way == "directly"
                       ? Words{child}
                       : Words{program("starts_child.c"), way, workspace.root(), "child"},
                   way == "directly" ? Profiling::is_refused : Profiling::works);
}

INSTANTIATE_TEST_SUITE_P(, UnchangedChildOf32Bits,
                         ValuesIn(each_of({{"directly", "execve", "execvp", "execl", "posix_spawn",
                                            "posix_spawnp", "system"}})),
                         row_name);
#endif

class UnchangedByDumps : public TestWithParam<Mode> {
 protected:
  /// Returns standard error, which is all that a dump may change.
  static std::string dumps_of(const Words& arguments) {
    const Effects alone = run_in_fresh_folder(Words{program("asks_for_dumps.c")} + arguments);
    EXPECT_EQ(alone.outcome.status, 0) << "fails even alone, with " << alone.outcome;
    const Effects dumped = run_in_fresh_folder(
        command_for("asks_for_dumps.c", GetParam()) + arguments, {"UNSPOOL_DUMP_SIGNAL=WINCH"});
    EXPECT_EQ(dumped.outcome.status, 0);
    EXPECT_EQ(dumped.outcome.out, "done\n");
    EXPECT_EQ(dumped.files, alone.files);
    EXPECT_EQ(report_count(dumped.outcome), 0U);
    return dumped.outcome.err;
  }
};

TEST_P(UnchangedByDumps, ThatRaceWithExec) { dumps_of({"exec", "1000"}); }

TEST_P(UnchangedByDumps, BesideAThreadWithATinyAlternateStack) {
  EXPECT_THAT(dumps_of({"tiny_neighbour"}), AllOf(HasSubstr("2 threads"), HasSubstr(" in main ")));
}

TEST_P(UnchangedByDumps, OnAThreadWithATinyAlternateStack) {
  EXPECT_THAT(dumps_of({"tiny_self"}), HasSubstr(" in main "));
}

INSTANTIATE_TEST_SUITE_P(, UnchangedByDumps, Values(Mode::preloaded, Mode::linked), mode_name);

const Words run_with_dumps = {"run", "--dump-signal", "USR1", "--"};

TEST(UnchangedByPreloadedDumps, BesideAHandlerOnASmallAlternateStack) {
  const Outcome outcome =
      run(under_unspool({program("small_stacks.c"), "dump"}), {{"UNSPOOL_DUMP_SIGNAL=WINCH"}});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.out, "done\n");
  EXPECT_THAT(functions_in(outcome.err), Contains("on_small_stack"));
}

TEST(UnchangedByPreloadedDumps, ThatAParentAsksForDuringAChainOfExecs) {
  const std::string subject = program("signals_child.c");
  const Outcome outcome =
      run(Words{subject, unspool_command()} + run_with_dumps + Words{subject, "chain", "60"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.out, "done\n");
  EXPECT_THAT(outcome.err, HasSubstr("\nThread "));
}

TEST(UnchangedByPreloadedDumps, WhoseSignalWasInheritedAsIgnored) {
  const Words ignoring = {"env", "--ignore-signal=USR1"};
  const Words subject = {"env", "--unset=LD_PRELOAD", program("ignores_signals.c"), "list"};
  EXPECT_EQ(output_of(ignoring + Words{unspool_command()} + run_with_dumps + subject),
            output_of(ignoring + subject));
}

class UnchangedBesideALibrary : public Test {
 protected:
  std::string library_that(const std::string& macro) const {
    return workspace.build("libmeddling.so", {"gcc", "-O2", "-shared", "-fPIC", "-D" + macro,
                                              program_source("meddling_library.c")});
  }

  /// The loader puts the library after ours.
  std::string linked_with(const std::string& library) const {
    return workspace.build("subject", {"gcc", program_source("uses_library.c")},
                           {"-Wl,--no-as-needed", library});
  }

  Workspace workspace;
};

TEST_F(UnchangedBesideALibrary, WhoseConstructorWaitsForAThread) {
  expect_unchanged({program("uses_library.c"), library_that("JOINS_THREAD")});
}

TEST_F(UnchangedBesideALibrary, ThatWrapsTheSameFunctions) {
  const std::string subject = linked_with(library_that("WRAPS_VERSIONED"));
  ASSERT_EQ(output_of({subject}), "saw timer_create\nsaw posix_spawn\ndone\n");
  expect_unchanged({subject});
}

TEST_F(UnchangedBesideALibrary, WhoseGetenvNeedsItsConstructor) {
  expect_unchanged({linked_with(library_that("WRAPS_GETENV"))});
}

class UnchangedWithASanitizer : public TestWithParam<Words> {};

TEST_P(UnchangedWithASanitizer, RunsAsItDoesAlone) {
  const Workspace workspace;
  expect_unchanged({workspace.build("subject", {GetParam()[0], "-O1", "-fsanitize=" + GetParam()[1],
                                                program_source("sanitized.c")})});
}

TEST(UnchangedWithAChecker, ThatWouldSeeTheSamplesOfTwoThreads) {
  const Workspace workspace;
  for (const Words& build :
       {Words{"gcc", "-fsanitize=thread"}, Words{"clang", "-fsanitize=memory"}})
    expect_unchanged(
        {workspace.build("subject", build + Words{"-O1", program_source("computes.c")}), "waits"});
}

TEST(UnchangedWithAChecker, AddressSanitizerWhoseOptionsAreReplaced) {
  const Workspace workspace;
  expect_unchanged(
      {"env", "ASAN_OPTIONS=detect_leaks=0",
       workspace.build("subject", {"gcc", "-fsanitize=address", program_source("sanitized.c")})});
}

TEST(UnchangedWithAChecker, Valgrind) {
  expect_unchanged(
      {"valgrind", "-q", "--error-exitcode=9", program("roomy_handler.c"), "worker", "8"});
}

INSTANTIATE_TEST_SUITE_P(, UnchangedWithASanitizer,
                         ValuesIn(each_of({{"gcc", "clang"}, {"address", "thread", "leak"}})),
                         row_name);
INSTANTIATE_TEST_SUITE_P(OnlyInClang, UnchangedWithASanitizer, Values(Words{"clang", "memory"}),
                         row_name);

}  // namespace
}  // namespace unspool::testing
