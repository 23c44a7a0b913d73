#include <algorithm>

#include "cli/triage/crashes.hpp"
#include "support/tools.hpp"

namespace unspool::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::Each;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Le;
using ::testing::Not;
using ::testing::SizeIs;

class TriageOutput : public Triage {
 protected:
  /// Saves copies of one report, each with its own time and annotations.
  Words save_requests(int count) {
    const std::string original = crash({bugs_program(), "charge"});
    json report = json::parse(read_file(original));
    std::filesystem::remove(original);
    Words paths;
    for (int index = 0; index < count; ++index) {
      report["time"] = 1700000000 + index;
      report["annotations"] = {{"release", index % 4 == 0 ? "7.0" : "7.1"}};
      report["threads"][0]["annotations"] = {{"request", std::to_string(index)}};
      paths.push_back(folder_ + "/request-" + std::to_string(index));
      write_file(paths.back(), report.dump());
    }
    return paths;
  }
};

TEST_F(TriageOutput, AnEntryTellsAllOfItsBug) {
  const Words paths = save_requests(100);
  const Outcome outcome = triage({folder_});
  EXPECT_EQ(outcome.err, "");
  EXPECT_THAT(outcome.out, ContainsRegex("^100 reports in 1 group\n\n"
                                         "100 reports: SIGSEGV, .*null pointer.\n"
                                         "    in .*shop::store.* at .*bugs.cpp:[0-9]+\n"
                                         "    in shop::charge.*\n    in main .*\n"
                                         "  signature: [0-9a-f]{16}\n.*\n"
                                         "  build: shop [0-9a-f]+ .100.\n"));
  EXPECT_THAT(outcome.out,
              HasSubstr("  first: 2023-11-14 22:13:20 UTC, last: 2023-11-14 22:14:59 UTC\n"));
  EXPECT_THAT(outcome.out,
              EndsWith("  annotation release: 7.1 (75), 7.0 (25)\n"
                       "  annotation request: 0 (1), 1 (1), 10 (1), 11 (1), 12 (1), and more\n"
                       "  example: " +
                       paths.back() + '\n'));

  const json annotations = groups().at(0)["annotations"];
  EXPECT_EQ(annotations["release"], json::parse(R"({"values": [{"value": "7.1", "count": 75},
                                                               {"value": "7.0", "count": 25}]})"));
  EXPECT_EQ(annotations["request"]["more"], true);
}

TEST_F(TriageOutput, TheOrderOfTheInputDoesNotMatter) {
  Words paths = save_requests(100);
  paths.push_back(crash({bugs_program(), "walk"}));
  paths.push_back(crash({bugs_program(), "parse"}));
  std::ranges::reverse(paths);
  EXPECT_EQ(triage(paths).out, triage({folder_}).out);
}

TEST_F(TriageOutput, TextFromTheInputStaysText) {
  const std::string path = crash({bugs_program(), "parse"});
  json report = json::parse(read_file(path));
  std::string noise = "\033[2J\n\"";
  for (int count = 0; count < 500; ++count) noise += "\u00e9";
  report["annotations"] = {{noise, noise}};
  report["threads"][0]["cause"]["exception_what"] = noise;
  std::filesystem::remove(path);
  write_file(folder_ + "/\033\xff" + std::string(240, 'n'), report.dump());

  const std::string text = triage({folder_}).out;
  EXPECT_THAT(text, HasSubstr("\\x1b[2J"));
  EXPECT_THAT(text, Not(HasSubstr("\033")));
  EXPECT_THAT(lines_of(text), Each(SizeIs(Le(240U))));
  EXPECT_NO_THROW(static_cast<void>(json(text).dump())) << "a character was cut in two";
  EXPECT_THAT(groups().at(0).value("example", ""), HasSubstr("\033\ufffd"));
}

TEST_F(TriageOutput, ATerminalSeesProgressWhichIsThenErased) {
  REQUIRE_TOOL("script");
  save_requests(3);
  const std::string result = workspace_.path("result");
  const std::string screen =
      output_of({"script", "-qec", R"("$PROGRAM" triage "$FOLDER" > "$RESULT")", "/dev/null"},
                {.environment = {"SHELL=/bin/sh", "PROGRAM=" + staged_path("bin/unspool"),
                                 "FOLDER=" + folder_, "RESULT=" + result}});
  EXPECT_THAT(screen, ContainsRegex("\runspool: read 0 of 3 files.*\r +\r$"));
  EXPECT_EQ(read_file(result), triage({folder_}).out);
}

}  // namespace
}  // namespace unspool::testing
