// Healthy programs must not be able to tell that the crash handler is there.

#include <map>

#include "crash/subjects.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;

using Files = std::map<std::string, std::string>;

struct Result {
  Outcome outcome;
  Files files;
};

Result run_in_fresh_folder(const Words& command, const Words& environment = {}) {
  const Workspace folder;
  Result result = {run(command, {environment, "", folder.root(), std::chrono::seconds(60)}), {}};
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder.root())) {
    result.files[entry.path().lexically_relative(folder.root())] =
        entry.is_regular_file() ? read_file(entry.path()) : "";
  }
  return result;
}

Words under_unspool(const Words& command) {
  return Words{unspool_command(), "run", "--"} + command;
}

void expect_unchanged(const Words& command) {
  const Result alone = run_in_fresh_folder(command);
  ASSERT_EQ(alone.outcome.status, 0) << "fails even alone, with " << alone.outcome;
  ASSERT_NE(alone.outcome.out, "") << "does nothing alone";
  const Result handled = run_in_fresh_folder(under_unspool(command));
  EXPECT_EQ(handled.outcome.status, 0);
  EXPECT_EQ(handled.outcome.out, alone.outcome.out);
  EXPECT_EQ(handled.outcome.err, alone.outcome.err);
  EXPECT_EQ(handled.files, alone.files);
}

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
               {"main", "worker", "fiber", "neighbour", "disabled", "fault"},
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
               {"threads", "older_thread", "starting_thread", "faults", "fork", "exec"}}),
      each_of({{"reads_back.c"}, {"actions", "mask", "full_mask", "stacks"}}),
      each_of({{"blocks_signals.c"},
               {"unblock", "sigsuspend", "sigwait", "signalfd", "ignore"},
               {"one", "all"}}),
      each_of(
          {{"recovers.cpp"}, {"jump", "throw", "setcontext", "edit"}, {"plain", "onstack", "own"}}),
      each_of({{"forks.c"}, {"fork", "worker", "vfork", "busy"}}),
      each_of({{"tight_space.c"}, {"now", "exec"}, {"block", "threads"}}),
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
    const Result result =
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
  if (run({"env", child}).out != "hi\n") {
    ASSERT_EQ(std::getenv("CI"), nullptr) << "32-bit programs do not run here";
    GTEST_SKIP() << "32-bit programs do not run here";
  }
  const std::string& way = GetParam()[0];
  expect_unchanged(way == "directly"
                       ? Words{child}
                       : Words{program("starts_child.c"), way, workspace.root(), "child"});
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
    const Result alone = run_in_fresh_folder(Words{program("asks_for_dumps.c")} + arguments);
    EXPECT_EQ(alone.outcome.status, 0) << "fails even alone, with " << alone.outcome;
    const Result dumped = run_in_fresh_folder(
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

class UnchangedRealProgram : public Test {
 protected:
  Workspace workspace;
};

TEST_F(UnchangedRealProgram, Python) {
  expect_unchanged({"/usr/bin/python3", program_source("busy.py")});
}

TEST_F(UnchangedRealProgram, Node) {
  expect_unchanged({"node", program_source("faults.js")});
  expect_unchanged({"node", "-e", R"(
    const descend = () => descend() + 1;
    try { descend(); } catch (error) { console.log(error.name); }
    fs.writeFileSync("echoed", child_process.execSync("echo hats"));
    new worker_threads.Worker(fs.readFileSync(process.argv[1], "utf8"), {eval: true});
  )",
                    program_source("faults.js")});
}

TEST_F(UnchangedRealProgram, Java) {
  output_of({"javac", "-d", workspace.root(), program_source("Faults.java")});
  // With -Xcheck:jni it complains of any change to its signal handlers.
  expect_unchanged({"java", "-Xcheck:jni", "-cp", workspace.root(), "Faults"});
}

TEST_F(UnchangedRealProgram, Go) {
  output_of({"go", "build", "-o", workspace.path("busy"), program_source("busy.go")});
  expect_unchanged({workspace.path("busy")});
}

TEST_F(UnchangedRealProgram, GoWithC) {
  output_of({"go", "build", "-o", workspace.path("busy"), program_source("busy.go"),
             program_source("busy_cgo.go")});
  expect_unchanged({workspace.path("busy")});
}

TEST_F(UnchangedRealProgram, Redis) {
  // Its log and its snapshot hold the time, so they cannot be compared byte for byte.
  expect_unchanged({"sh", "-ec", R"(
    redis-server --port 0 --unixsocket socket --logfile /dev/null --save '' &
    server=$!
    trap 'kill $server' EXIT
    ask() { redis-cli -s socket "$@"; }
    until ask ping > /dev/null 2>&1; do kill -0 $server; sleep 0.01; done
    ask rpush hats bowler fez
    ask eval 'return redis.call("lrange", "hats", 0, -1)' 0
    ask bgsave
    while ask info persistence | grep -q rdb_bgsave_in_progress:1; do sleep 0.01; done
    ask shutdown nosave
    trap - EXIT
    wait $server
    redis-check-rdb dump.rdb | grep 'keys read'
    rm dump.rdb
  )"});
}

TEST_F(UnchangedRealProgram, Gdb) {
  write_file(
      workspace.path("sum.c"),
      "int hat_sum(int a, int b) { return a + b; }\nint main(void) { return hat_sum(1, -1); }\n");
  const std::string sum = workspace.build("sum", {"gcc", "-g", "sum.c"});
  write_file(workspace.path("commands"),
             "break hat_sum\nrun\nbacktrace\nprint a - b\nfinish\npython print(6 * 7)\n");
  expect_unchanged({"gdb", "-nx", "-batch", "-x", workspace.path("commands"), sum});
}

TEST_F(UnchangedRealProgram, Make) {
  write_file(workspace.path("Makefile"), R"(
said: hello ; ./hello | tee $@
hello: main.o text.o ; gcc -o $@ $^
main.c: ; echo 'int puts(const char*); extern char text[]; int main() { puts(text); }' > $@
text.c: ; echo 'char text[] = "hello";' > $@
)");
  expect_unchanged({"make", "--silent", "--jobs=2", "--file", workspace.path("Makefile")});
}

}  // namespace
}  // namespace unspool::testing
