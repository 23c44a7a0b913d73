// Help, exit codes, the manual page and completion.

#include <gmock/gmock.h>

#include "support/process.hpp"
#include "support/toolchain.hpp"
#include "support/workspace.hpp"

namespace unspool::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::Not;

const Words unspool{staged_path("bin/unspool")};
const Words commands{"addr2line", "core",      "index",   "pid",   "profile",
                     "run",       "symbolize", "syminfo", "triage"};

Words long_options_of(const std::string& command) {
  Words options;
  for (const std::string& line : lines_of(output_of(unspool + Words{command, "--help"}))) {
    if (!line.starts_with("  -")) continue;
    const size_t start = line.find("--");
    options.push_back(line.substr(start, line.find_first_of(" ,", start) - start));
  }
  EXPECT_GT(options.size(), 2U) << command;
  return options;
}

TEST(CommandLine, PrintsItsVersionAndHelpWithExamples) {
  EXPECT_EQ(output_of(unspool + Words{"--version"}), "unspool " UNSPOOL_VERSION "\n");
  const std::string help = output_of(unspool + Words{"--help"});
  for (const std::string& command : commands) {
    EXPECT_THAT(help, HasSubstr("\n  " + command + ' '));
    EXPECT_THAT(output_of(unspool + Words{command, "--help"}),
                HasSubstr("Examples:\n  unspool " + command + ' '));
  }
}

TEST(CommandLine, MistakesAndFailuresHaveTheirOwnExitCodes) {
  const Workspace workspace;
  const std::string missing = workspace.path("missing");
  const std::pair<Words, int> cases[] = {{{}, 2},
                                         {{"--frobnicate"}, 2},
                                         {{"frobnicate"}, 2},
                                         {{"run"}, 2},
                                         {{"profile"}, 2},
                                         {{"pid", "many"}, 2},
                                         {{"core", "one", "two"}, 2},
                                         {{"core", missing}, 1},
                                         {{"symbolize", missing}, 1},
                                         {{"syminfo", missing}, 1},
                                         {{"addr2line", "-e", missing, "0"}, 1},
                                         {{"run", workspace.root()}, 126},
                                         {{"run", missing}, 127}};
  for (const auto& [arguments, status] : cases) {
    const Outcome outcome = run(unspool + arguments);
    SCOPED_TRACE(::testing::PrintToString(arguments));
    EXPECT_EQ(outcome.status, status) << outcome;
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr("unspool"));
  }
}

TEST(CommandLine, OutputThatIsLostIsAFailure) {
  for (const Words& arguments : {Words{"--version"}, Words{"run", "--help"}, Words{"symbolize"},
                                 Words{"syminfo", unspool[0]}}) {
    const Outcome outcome =
        run(Words{"sh", "-c", R"("$@" > /dev/full)", "sh"} + unspool + arguments, {.input = "log"});
    EXPECT_EQ(outcome.status, 1) << arguments[0];
    EXPECT_THAT(outcome.err, HasSubstr("cannot write the output: no space"));
  }
}

TEST(CommandLine, NumbersAreDecimal) {
  EXPECT_EQ(
      output_of(unspool + Words{"run", "--deadline", "0500", "printenv", "UNSPOOL_DEADLINE_MS"}),
      "500\n");
  for (const std::string value : {"0x500", "", "500ms", "99999999999999999999"}) {
    const Outcome outcome = run(unspool + Words{"run", "--deadline=" + value, "true"});
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err,
                HasSubstr("--deadline: expected a decimal number, not '" + value + "'"));
  }
}

TEST(CommandLine, AnEmptyValueDoesNotTakeTheNextArgument) {
  const Workspace workspace;
  EXPECT_EQ(output_of(unspool + Words{"run", "--report-dir=", "echo", "true", "--own="},
                      {.directory = workspace.root()}),
            "true --own=\n");
}

TEST(CommandLine, TheManualPageIsWellFormedAndHasEveryOption) {
  const Outcome page = run({"man", "--warnings", "-l", staged_path("share/man/man1/unspool.1")},
                           {.environment = {"LC_ALL=C", "MANWIDTH=120"}});
  EXPECT_EQ(page.err, "");
  const size_t syminfo = page.out.find("\n   syminfo\n");
  EXPECT_THAT(page.out.substr(syminfo, page.out.find("Examples:", syminfo) - syminfo),
              Not(HasSubstr("repeated")));
  for (const std::string& command : commands) {
    const size_t start = page.out.find("\n   " + command + '\n');
    ASSERT_NE(start, std::string::npos) << command;
    const std::string section = page.out.substr(start, page.out.find("Examples:", start) - start);
    for (const std::string& option : long_options_of(command))
      EXPECT_THAT(section, HasSubstr(option));
  }
}

class Completion : public ::testing::TestWithParam<std::string> {
 protected:
  Completion() {
    std::filesystem::create_directory(workspace_.path("some_folder"));
    write_file(workspace_.path("some_file"), "");
  }

  /// What the shell offers for the last word, without descriptions and final slashes.
  Words offers(const std::string& line) const {
    Words found = lines_of(
        output_of({GetParam(), source_path("tests/package/programs/complete." + GetParam()),
                   staged_path("share"), line},
                  {.environment = {"HOME=" + home_.root().native(),
                                   "PATH=" + staged_path("bin:") + std::getenv("PATH")},
                   .directory = workspace_.root()}));
    for (std::string& word : found) word = word.substr(0, word.find_first_of("\t\r/"));
    return found;
  }

 private:
  Workspace workspace_;
  Workspace home_;
};

INSTANTIATE_TEST_SUITE_P(, Completion, ::testing::Values("bash", "zsh", "fish"),
                         [](const auto& tested) { return tested.param; });

TEST_P(Completion, OffersCommandsOptionsAndValues) {
  EXPECT_THAT(offers("unspool "), IsSupersetOf(commands));
  for (const std::string& command : commands) {
    EXPECT_THAT(offers("unspool " + command + " --"), IsSupersetOf(long_options_of(command)));
  }
  EXPECT_THAT(offers("unspool run --report-dir some"), ElementsAre("some_folder"));
  EXPECT_THAT(offers("unspool addr2line -fe some"), Contains("some_file"));
  EXPECT_THAT(offers("unspool core some"), Contains("some_file"));
  EXPECT_THAT(offers("unspool run --deadline 500 -- unspoo"), Contains("unspool"));
  EXPECT_THAT(offers("unspool run -- cat some"), Contains("some_file"));
}

TEST_P(Completion, OffersTheOptionsOfRunOnlyBeforeTheProgram) {
  EXPECT_THAT(offers("unspool run --deadline 500 --re"), Contains("--report-dir"));
  EXPECT_THAT(offers("unspool run --deadline=500 --re"), Contains("--report-dir"));
  EXPECT_THAT(offers("unspool run --annotate zone=west --re"), Contains("--report-dir"));
  EXPECT_THAT(offers("unspool run --full cat --re"), Not(Contains("--report-dir")));
  EXPECT_THAT(offers("unspool run cat --re"), Not(Contains("--report-dir")));
  EXPECT_THAT(offers("unspool run --deadline=500 cat --re"), Not(Contains("--report-dir")));
}

}  // namespace
}  // namespace unspool::testing
