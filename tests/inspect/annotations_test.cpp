// Annotations and the command line, in a crash, a saved report, a live process and a core.

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "targets.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;
using nlohmann::json;

const std::string& annotated() {
  static const Workspace workspace;
  static const std::string path = build_program(workspace, "annotated.cpp", unspool_flags());
  return path;
}

json json_of(const Words& arguments) {
  return json::parse(unspool(arguments + Words{"--json"}).out);
}

/// In the order in which the threads were started.
Words requests_in(const json& report) {
  Words requests;
  for (const json& thread : report.at("threads")) {
    const json annotations = thread.value("annotations", json::object());
    EXPECT_LE(annotations.size(), 1U) << annotations;
    requests.push_back(annotations.value("request", ""));
  }
  return requests;
}

void expect_all_in(const json& report, const Words& command) {
  EXPECT_EQ(report.at("annotations"), json({{"release", "7.1"},
                                            {"odd\n", "\033[2J\"\xef\xbf\xbd"},
                                            {"long", std::string(253, 'v') + "..."}}));
  EXPECT_THAT(requests_in(report), UnorderedElementsAre("main", "first", "second", "polling"));
  EXPECT_EQ(requests_in(report).front(), "main");
  EXPECT_EQ(report.at("process").at("command_line"), json(command));
}

const Matcher<std::string> has_all_as_text =
    AllOf(HasSubstr("\n  release: 7.1\n"), HasSubstr("\n  odd\\x0a: \\x1b[2J\""),
          ContainsRegex("\\(crashed\\)\n  request: main\n  #0 "),
          ContainsRegex("\n  request: (first|second)( \\(thread [0-9]+\\))?\n"),
          HasSubstr("\n  request: polling"), Not(HasSubstr("filler")), Not(HasSubstr("gone")));

class Annotations : public Test {
 protected:
  json saved_by(const Words& command) {
    const std::string saved = folder.path("saved" + std::to_string(++count));
    const Outcome outcome = run(command, {{"UNSPOOL_REPORT_DIR=" + saved}, "", folder.root()});
    text = outcome.err;
    return json_of({"symbolize", std::filesystem::directory_iterator(saved)->path()});
  }

  const Words unspool_run = {staged_path("bin/unspool"), "run"};
  Workspace folder;
  int count = 0;
  std::string text;
};

TEST_F(Annotations, AreInACrashHoweverTheLibraryAndTheHandlerCameIn) {
  const Words archive = {"-I" + source_path("include"), staged_path("lib/libunspool.a")};
  const std::string with_archive =
      build_program(folder, "annotated.cpp",
                    archive + Words{"-s", "-fuse-ld=mold", "-Wl,--gc-sections"}, "archive");
  const std::string all_static =
      build_program(folder, "annotated.cpp", archive + Words{"-static"}, "static");
  for (const std::string& program : {annotated(), with_archive, all_static}) {
    SCOPED_TRACE(program);
    const Words linked = {program, "linked", "it's two", ""};
    expect_all_in(saved_by(linked), linked);
    EXPECT_THAT(text, AllOf(has_all_as_text, HasSubstr(" linked 'it'\\''s two' ''\n")));
    expect_all_in(saved_by(unspool_run + Words{program}), {program});
    EXPECT_THAT(text, has_all_as_text);
  }
}

TEST_F(Annotations, AreInALiveProcessAndItsCores) {
  const Words command = {annotated(), "wait", std::string(100, 'x') + " y"};
  const auto child = start(command);
  expect_all_in(json_of({"pid", pid_of(*child)}), command);
  expect_all_in(json_of({"core", gcore(folder, *child)}), command);
  const std::string core = kernel_core(folder, {annotated(), "a b"});
  expect_all_in(json_of({"core", compress(core)}), {annotated(), "a b"});
  EXPECT_THAT(unspool({"core", core}).out, has_all_as_text);
}

TEST_F(Annotations, OfOtherThreadsAreNotInAForkedChild) {
  const json report = saved_by(unspool_run + Words{annotated(), "fork"});
  EXPECT_THAT(requests_in(report), ElementsAre("main", "child's"));
  EXPECT_EQ(report.at("annotations").at("release"), "7.1");
}

TEST_F(Annotations, AreNeverSeenHalfWritten) {
  const auto child = start({annotated(), "change"});
  size_t seen = 0;
  const auto check = [&](const json& owner) {
    const std::string value = owner.value("annotations", json::object()).value("changing", "");
    if (value.empty()) return;
    ++seen;
    EXPECT_EQ(value, std::string(8 * static_cast<size_t>(value[0] - 'a' + 1), value[0]));
  };
  for (const std::string& line :
       lines_of(unspool({"pid", pid_of(*child), "--json", "--samples=200", "--interval=1"}).out)) {
    const json report = json::parse(line);
    check(report);
    for (const json& thread : report.at("threads")) check(thread);
  }
  EXPECT_GT(seen, 20U);
}

TEST_F(Annotations, FromTheCommandLineAddUpAndGiveWayToTheProgram) {
  const Words outer = {"--annotate", "zone=east", "--annotate=a,b=c\\,=d", "--"};
  const Words inner = {"--annotate", "zone=west", "--annotate", "release=0", "--annotate", "none="};
  const std::string traced = build_program(folder, "threads.cpp", {"-static"});
  for (const Words& command : {Words{annotated()}, Words{traced, "segv"}}) {
    const json found =
        saved_by(unspool_run + outer + unspool_run + inner + command).at("annotations");
    EXPECT_EQ(found.at("zone"), "west");
    EXPECT_EQ(found.at("a,b"), "c\\,=d");
    EXPECT_EQ(found.at("none"), "");
    EXPECT_EQ(found.at("release"), command.size() == 1 ? "7.1" : "0");
  }
  const auto child = start(unspool_run + outer + Words{cases_program(), "spin"});
  EXPECT_EQ(json_of({"pid", pid_of(*child)}).at("annotations").at("zone"), "east");
}

TEST_F(Annotations, FromTheCommandLineAreBounded) {
  Words options = {"--annotate", "big=" + std::string(100'000, 'v'), "--annotate",
                   std::string(65, 'k') + "=v"};
  for (int number = 0; number < 40; ++number)
    options = options + Words{"--annotate", std::to_string(number) + "=v"};
  const json found = saved_by(unspool_run + options + Words{threads_program(), "segv"});
  EXPECT_EQ(found.at("annotations").size(), 32U);
  EXPECT_EQ(found.at("annotations").at("big"), std::string(253, 'v') + "...");
  EXPECT_THAT(text, AllOf(HasSubstr("kkk: its key is over 64 bytes\n"),
                          HasSubstr("annotation 39: there are 32 annotations already\n")));
  for (const char* bad : {"release", "=7"})
    EXPECT_EQ(unspool({"run", "--annotate", bad, "true"}).status, 2) << bad;
}

}  // namespace
}  // namespace unspool::testing
