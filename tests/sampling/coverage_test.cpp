// What a profile has samples of, and what their stacks show.

#include <sstream>

#include "sampling/profiled.hpp"
#include "support/tools.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;

class Profile : public Test {
 protected:
  Profiled whole(const Words& command, const Words& options = {}) {
    Profiled result = profile(folder, command, options);
    EXPECT_EQ(result.outcome.status, 0) << result.outcome;
    EXPECT_THAT(result.outcome.err, HasSubstr("; 0 lost samples, 0 incomplete stacks\n"));
    return result;
  }

  std::string plugin(const std::string& name, const Words& flags) {
    return folder.build(name + ".so", Words{"gcc", "-O2", "-g", "-shared", "-fPIC",
                                            "-DNAME=" + name, sampling_source("plugin.c")} +
                                          flags);
  }

  Workspace folder;
};

TEST_F(Profile, HasTheSharesOfCpuTimeAndPrintsTheTopFunctions) {
  const Profiled result = whole(busy({"shares"}));
  const double all = result.count();
  EXPECT_NEAR(all, samples_in(1000), samples_in(50));
  EXPECT_NEAR(result.count({"busy;_start;", ";main;", ";sixty;"}) / all, 0.6, 0.03);
  EXPECT_NEAR(result.count({";thirty;"}) / all, 0.3, 0.03);
  EXPECT_NEAR(result.count({";ten;"}) / all, 0.1, 0.03);
  EXPECT_EQ(result.outcome.out, "");
  EXPECT_THAT(result.outcome.err,
              ContainsRegex("self +total +function\n +(9[0-9]|100)\\.[0-9]% +[0-9.]+% +"
                            "spin_microseconds\n.*wrote stacks.folded\n$"));
}

TEST_F(Profile, FollowsTheFrequencyAndSaysWhereTheKernelLimitsIt) {
  EXPECT_THAT(whole(busy({"threads"}), {"--frequency", "50"}).count(), AllOf(Ge(12), Le(18)));
  EXPECT_THAT(
      whole(busy({"executed"}), {"--frequency", "5000"}).outcome.err,
      ContainsRegex("5000 Hz was asked for, but the kernel's tick .* [0-9]+ Hz was reached"));
}

TEST_F(Profile, HasLaterThreadsByNameAndNoneThatSleep) {
  const Profiled result = whole(busy({"threads"}));
  EXPECT_THAT(result.count({"busy;", ";in_parent;"}), is_about(100));
  EXPECT_THAT(result.count({"late:one;", ";start_thread;compute;in_thread;"}), is_about(200));
  EXPECT_LE(result.count({";idle;"}), 1);
}

TEST_F(Profile, GivesThreadsThatAreShorterThanAPeriodTheirShare) {
  // 60 are due. Had each to run for a whole period first, there would be none.
  const Profiled result = whole(busy({"short_threads"}), {"--frequency", "100"});
  EXPECT_THAT(result.count({";in_short_thread;"}), AllOf(Ge(10), Le(130)));
}

TEST_F(Profile, HasThreadsThatTheCLibraryStarts) {
  EXPECT_THAT(whole(busy({"callback"})).count({";on_timer;in_callback;"}), is_about(100));
}

TEST_F(Profile, HasForkedAndExecutedChildren) {
  const Profiled result = whole(Words{"sh", "-c", R"("$@" && "$@")", "sh"} + busy({"children"}));
  for (const std::string leaf : {"in_parent", "in_forked", "in_executed"})
    EXPECT_THAT(result.count({"busy;_start;", ";main;", ";" + leaf + ";"}), is_about(200)) << leaf;
}

TEST_F(Profile, NamesLibrariesThatWereClosedAndOverwritten) {
  for (const std::string flag : {"-Wl,--build-id", "-Wl,--build-id=none"}) {
    SCOPED_TRACE(flag);
    plugin("first", {flag});
    plugin("other", {flag});
    const Profiled result = whole(busy({"plugins", "./first.so", "./other.so"}));
    const Words addresses = lines_of(result.outcome.out);
    ASSERT_THAT(addresses, SizeIs(2));
    EXPECT_EQ(addresses[0], addresses[1]);
    EXPECT_THAT(result.count({";main;plugins;work;first;"}), is_about(120));
    EXPECT_THAT(result.count({";main;plugins;work;other;"}), is_about(120));
  }
}

TEST_F(Profile, HasTheConstructorsOfLibraries) {
  const std::string program = folder.build("early", {"gcc", sampling_source("busy.c")},
                                           {"-Wl,--no-as-needed", plugin("first", {"-DEARLY"})});
  EXPECT_THAT(whole({program, "nothing"}).count({";_dl_init;", ";first;"}), is_about(120));
}

TEST_F(Profile, HasFibersAndSignalHandlers) {
  EXPECT_THAT(whole(busy({"fiber"})).count({";fiber_start;in_fiber;"}), is_about(100));
  EXPECT_THAT(
      whole(busy({"handler"})).count({";main;handler;", "raise;", ";on_signal;in_handler;"}),
      is_about(100));
}

TEST_F(Profile, KeepsDeepStacksWholeAndMarksWhatItLeavesOut) {
  std::string calls = ";";
  for (int depth = 0; depth < 1000; ++depth) calls += "recurse;";
  EXPECT_THAT(whole(busy({"deep", "1000"})).count({"busy;_start;", ";main", calls + "at_bottom;"}),
              is_about(100));
  EXPECT_THAT(
      whole(busy({"deep", "10000"})).count({";main;", "recurse;[...];recurse;", ";at_bottom;"}),
      is_about(100));
  const Profiled deepest = profile(folder, busy({"deep", "20000"}));
  EXPECT_THAT(deepest.count({"busy;[incomplete];recurse;", ";at_bottom;"}), is_about(100));
  EXPECT_THAT(deepest.outcome.err,
              ContainsRegex("[0-9]+ incomplete stacks .*no room for more frames"));
}

TEST_F(Profile, ShowsInlinedAndTailCalls) {
  EXPECT_THAT(whole(busy({"hidden_frames"})).count({";hidden_frames;inlined;jumps_on;at_bottom;"}),
              is_about(100));
}

#ifdef __x86_64__
TEST_F(Profile, TakesFewerStacksWhereTheyAreSlowToWalk) {
  const Profiled result = profile(folder, busy({"tangle"}));
  EXPECT_THAT(result.outcome.err, AllOf(HasSubstr("stacks were taken at only"),
                                        HasSubstr("taking the stacks has added")));
  EXPECT_THAT(result.count({";tangled;"}), is_about(2400));
}
#endif

TEST_F(Profile, WorksWithMusl) {
  REQUIRE_TOOL("musl-gcc");
  write_file(folder.path("main.c"), "#include \"" + sampling_source("spin.h") + R"("
    SPINNER(compute)
    static void* start(void* unused) { return compute(100), unused; }
    int main(void) { join(start_thread_with(mib, start, NULL)); compute(100); sink = 0; })");
  const Profiled result =
      profile(folder, {folder.build("on_musl", {"musl-gcc", "-O2", "-g", "main.c"})});
  EXPECT_THAT(result.count({";main;compute;"}), is_about(100)) << result.outcome;
  EXPECT_THAT(result.count({";start;compute;"}), is_about(100));
}

TEST_F(Profile, NamesGeneratedCodeFromAPerfMap) {
  REQUIRE_TOOL("node");
  const Profiled result = profile(folder, {"node", "--perf-basic-prof", "-e", R"(
    function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
    while (process.cpuUsage().user < 500000) fib(25);
    console.log(process.pid);)"});
  ASSERT_EQ(result.outcome.status, 0);
  std::filesystem::remove("/tmp/perf-" + lines_of(result.outcome.out)[0] + ".map");
  EXPECT_GT(result.count({"node;", "fib [eval]"}), result.count() / 2);
}

TEST_F(Profile, NamesGeneratedCodeFromWhatItsJitTellsDebuggers) {
  REQUIRE_TOOL("clang");
  REQUIRE_TOOL("lli");
  const std::string code = folder.build(
      "jitted.ll", {"clang", "-O2", "-g", "-S", "-emit-llvm", sampling_source("jitted.c")});
  const Profiled result = profile(folder, {"lli", "--jit-kind=mcjit", code});
  EXPECT_GT(result.count({"lli;_start;", ";main;jitted_inner;jitted_inlined;"}), samples_in(350))
      << read_file(folder.path("stacks.folded"));
}

TEST_F(Profile, FollowsTheFramePointersOfJava) {
  REQUIRE_TOOL("javac");
  write_file(folder.path("Shop.java"), R"(class Shop {
    static int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
    public static void main(String[] words) {
      for (long end = System.nanoTime() + 400000000; System.nanoTime() < end;) fib(25);
    }
  })");
  output_of({"javac", folder.path("Shop.java")});
  const Profiled result = profile(folder, {"java", "-XX:+PreserveFramePointer", "Shop"});
  EXPECT_GT(result.count({";start_thread;", ";JavaMain;", ";[unknown];[unknown];[unknown];"}),
            2 * result.count({"[incomplete]"}));
  EXPECT_THAT(result.outcome.err, HasSubstr("have its JIT write a perf map"));
}

TEST_F(Profile, ShowsPythonsCallsBetweenTheNativeOnes) {
  // scripts/check-runtimes names other releases.
  const char* named = std::getenv("UNSPOOL_TEST_PYTHONS");
  std::istringstream pythons(named != nullptr ? named : "/usr/bin/python3");
  std::string calls;
  for (int depth = 0; depth < 900; ++depth) calls += "descend (shop.py);";
  for (std::string python; std::getline(pythons, python, ':');) {
    SCOPED_TRACE(python);
    const Profiled result = whole({python, sampling_source("shop.py")});
    EXPECT_THAT(result.count({";_start;", ";<module> (shop.py);checkout (shop.py);", "sorted",
                              ";price (shop.py);spin (shop.py);"}),
                is_about(100));
    EXPECT_THAT(result.count({";<module> (shop.py);" + calls + "spin (shop.py);"}), is_about(100));
    EXPECT_THAT(result.count({";in_child (shop.py);spin (shop.py);"}), is_about(100));
    EXPECT_THAT(result.count({";run (threading.py);", ";in_worker (shop.py);spin (shop.py);"}),
                is_about(100));
  }
}

}  // namespace
}  // namespace unspool::testing
