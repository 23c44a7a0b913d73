// The three formats, as other people's tools read them.

#include <unistd.h>

#include "base/mapped_file.hpp"
#include "elf/image.hpp"
#include "sampling/profiled.hpp"
#include "support/tools.hpp"
#include "tools/profile/print.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;
using tools::Origin;

const std::string flamegraph_pl = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl";

class Formats : public Test {
 protected:
  std::string pprof(const Words& arguments) const {
    return output_of(Words{"go", "tool", "pprof"} + arguments + Words{"stacks.pb.gz"},
                     {{}, "", folder.root()});
  }

  /// What the page holds once its scripts have run.
  std::string in_chromium(const std::string& page) const {
    Words command = {"chromium",
                     "--headless",
                     "--disable-gpu",
                     "--disable-quic",
                     "--no-first-run",
                     "--disable-background-networking",
                     "--disable-component-update",
                     "--disable-sync",
                     "--allow-file-access-from-files",
                     "--user-data-dir=" + folder.path("chromium"),
                     "--dump-dom",
                     "file://" + folder.path(page)};
    if (geteuid() == 0) command.emplace_back("--no-sandbox");
    return output_of(command);
  }

  void add(const std::vector<std::pair<std::string, Origin>>& calls, uint64_t samples) {
    tools::Profile::Number stack = made.root("shop", true);
    for (const auto& [name, origin] : calls) stack = made.extend(stack, made.label(name, origin));
    made.count(stack, samples);
  }

  std::string graph() const {
    std::vector<char> buffer(size_t{32} << 20);
    StringWriter out(buffer);
    print_flame_graph(out, made, tools::CallTree(made));
    EXPECT_TRUE(out.fits());
    return std::string(out.view());
  }

  Workspace folder;
  tools::Profile made;
};

TEST_F(Formats, AllHaveTheSameSamplesOfOneRun) {
  REQUIRE_TOOL("go");
  REQUIRE_TOOL("chromium");
  REQUIRE(std::filesystem::exists(flamegraph_pl), "libdevel-nytprof-perl is not installed");
  const Profiled result = profile(folder, busy({"threads"}), {"-o", "stacks.pb.gz", "-o", "plain"});
  const std::string all = std::to_string(result.count());
  const std::string in_thread = std::to_string(result.count({";in_thread;"}));

  EXPECT_THAT(pprof({"-sample_index=samples", "-top"}),
              AllOf(HasSubstr("of " + all + " total"),
                    ContainsRegex(" " + in_thread + " +[0-9.]+% +in_thread\n")));
  EXPECT_THAT(pprof({"-tags"}), ContainsRegex("thread: Total.*late:one"));
  EXPECT_THAT(output_of({"perl", flamegraph_pl, folder.path("stacks.folded")}),
              AllOf(HasSubstr("all (" + all + " samples"),
                    HasSubstr("in_thread (" + in_thread + " samples")));
  std::filesystem::rename(folder.path("plain"), folder.path("graph.svg"));
  EXPECT_THAT(
      in_chromium("graph.svg"),
      AllOf(HasSubstr("all (" + all + " samples"),
            HasSubstr("Click one to zoom, and press / to search.</text>"),
            HasSubstr("in_thread (" + in_thread + " samples"), Not(HasSubstr("parsererror"))));
}

TEST_F(Formats, PprofHasMappingsBuildIdsLinesAndInlinedCalls) {
  REQUIRE_TOOL("go");
  const Words command = busy({"hidden_frames"});
  profile(folder, command, {"-o", "stacks.pb.gz"});
  const Result<MappedFile> file = MappedFile::open(command[0].c_str());
  FixedString<200> build_id;
  build_id.hex_bytes(elf::Image::parse(file->bytes())->build_id().bytes());
  const std::string source = read_file(sampling_source("busy.c"));
  const size_t line = count_of(source.substr(0, source.find("the inlined call")), "\n") + 1;

  const std::string raw = pprof({"-raw"});
  EXPECT_THAT(
      raw, AllOf(HasSubstr("PeriodType: cpu nanoseconds"),
                 HasSubstr("samples/count cpu/nanoseconds"), HasSubstr("0 lost samples"),
                 ContainsRegex("Mappings\n1: [0-9a-fx/]+ " + command[0] + " " + build_id.c_str()),
                 ContainsRegex("/libc.so.6 [0-9a-f]{40}"),
                 ContainsRegex("M=1 inlined [^\n]*\n +hidden_frames [^\n]*busy.c:" +
                               std::to_string(line) + "[ :]")));
  // From the addresses and the mappings alone, it finds the same in the program's file.
  EXPECT_THAT(pprof({"-symbolize=local:force", "-top", "-cum"}),
              ContainsRegex("(100|9[0-9.]+)% +at_bottom\n"));
}

TEST_F(Formats, TheFlameGraphHoversZoomsSearchesAndKeepsNamesText) {
  REQUIRE_TOOL("chromium");
  const std::string odd = "</text>]]><script>hacked=1</script><img/>&lt \"'\x1b\xff\xef\xbf\xbfé";
  made.title = tools::printable(odd);
  made.notes = {made.title};
  add({{"sixty", Origin::program}}, 50);
  add({{"sixty", Origin::program}, {"f(char*)", Origin::program}}, 10);
  add({{"thirty", Origin::program}}, 15);
  add({{"thirty", Origin::program}, {"memcpy", Origin::system_library}}, 15);
  add({{"inflate", Origin::library}, {odd, Origin::library}}, 10);
  write_file(folder.path("graph.svg"), graph());
  std::filesystem::copy(sampling_source("uses_graph.html"), folder.root());

  EXPECT_THAT(
      lines_of(in_chromium("uses_graph.html")),
      IsSupersetOf(Words{
          "fills window: true", "shares: 60,30,15", "colours: 3",
          "hover: thirty%20(30%20samples,%2030.00%25)", "zoomed: 0,100,50", "reset: 60,30,15",
          "focused: true", "search: Matched:%2030%20samples,%2030.0%25,true",
          "search: Matched:%2010%20samples,%2010.0%25,false",
          std::string("odd name: %3C/text%3E%5D%5D%3E%3Cscript%3Ehacked=1%3C/script%3E%3Cimg/%3E") +
              "&amp;lt%20%22'%5Cx1b%5Cxff%EF%BF%BD%C3%A9",
          "elements: 1", "hacked: undefined"}));
}

TEST_F(Formats, AHugeFlameGraphSaysWhatItLeavesOut) {
  add({{"wide", Origin::program}}, 5);
  for (int index = 0; index < 50'000; ++index) add({{std::to_string(index), Origin::program}}, 1);
  const std::string text = graph();
  EXPECT_THAT(text, AllOf(HasSubstr("50,000 frames with under 2 samples each are not drawn"),
                          HasSubstr("wide (5 samples")));
  EXPECT_EQ(count_of(text, "<g "), 3U);
}

TEST_F(Formats, AProfileWithNoSamplesStillOpens) {
  REQUIRE_TOOL("go");
  const Profiled result =
      profile(folder, {"true"}, {"--frequency", "1", "-o", "stacks.pb.gz", "-o", "graph.svg"});
  EXPECT_THAT(pprof({"-raw"}), HasSubstr("Period: 1000000000"));
  EXPECT_EQ(count_of(result.outcome.err, "ended too soon for a sample"),
            result.count() == 0 ? 1U : 0U);
  EXPECT_THAT(read_file(folder.path("graph.svg")),
              AllOf(EndsWith("</svg>\n"), Not(HasSubstr("nan"))));
}

TEST_F(Formats, PidWritesThemTooAndCanLeaveSleepersOut) {
  REQUIRE_TOOL("go");
  write_file(folder.path("main.c"), "#include \"" + sampling_source("spin.h") + R"("
    SPINNER(compute)
    int main(void) { start_thread_with(mib, idle, NULL); usleep(50000); say("ready\n"); compute(100000); sink = 0; })");
  const Child child({folder.build("two", {"gcc", "-O2", "-g", "main.c"})});
  ASSERT_TRUE(child.wait_for_output("ready"));
  const auto sample = [&](const Words& options) {
    const Outcome outcome = run(
        Words{unspool_command(), "pid", std::to_string(child.pid()), "--samples", "20",
              "--interval", "1", "-o", "stacks.pb.gz", "-o", "stacks.folded", "-o", "graph.svg"} +
            options,
        {{}, "", folder.root()});
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.err, HasSubstr("wrote graph.svg"));
    return Profiled{Folded(read_file(folder.path("stacks.folded"))), outcome};
  };

  const Profiled both = sample({"--folded"});
  EXPECT_EQ(both.outcome.out, read_file(folder.path("stacks.folded")));
  EXPECT_EQ(both.count({";idle;"}), 20);
  EXPECT_EQ(both.count({";main;compute;"}), 20);
  EXPECT_THAT(pprof({"-top"}), AllOf(HasSubstr("Type: wall"), ContainsRegex("50.00% +idle\n")));

  const Profiled running = sample({"--on-cpu"});
  EXPECT_EQ(running.outcome.out, "");
  EXPECT_EQ(running.count(), 20);
  EXPECT_EQ(running.count({";main;compute;"}), 20);
  EXPECT_THAT(pprof({"-top"}), HasSubstr("Type: cpu"));
  EXPECT_THAT(read_file(folder.path("graph.svg")), HasSubstr("compute (20 samples"));
}

TEST_F(Formats, PidGoesOnWhileEveryThreadSleeps) {
  const Child child(busy({"ending", "wait"}));
  ASSERT_TRUE(child.wait_for_output("ready"));
  const Outcome outcome = run({unspool_command(), "pid", std::to_string(child.pid()), "--samples",
                               "20", "--interval", "1", "--on-cpu", "--folded"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.err, "");
  EXPECT_THAT(outcome.out, Not(HasSubstr("pause")));
}

}  // namespace
}  // namespace unspool::testing
