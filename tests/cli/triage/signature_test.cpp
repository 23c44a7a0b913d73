#include <map>
#include <thread>

#include "cli/triage/crashes.hpp"
#include "support/tools.hpp"

namespace unspool::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;
using ::testing::UnorderedElementsAre;
using ::testing::UnorderedElementsAreArray;

const Words moved{"g++", "-O0", "-g", "-DMOVED"};

/// Each as in "2 SIGSEGV: shop::charge main".
Words summaries(const json& groups) {
  Words lines;
  for (const json& group : groups) {
    std::string line = group["count"].dump() + ' ' + group["kind"].get<std::string>() + ':';
    for (const std::string& name : texts_of(group["frames"], "name")) line += ' ' + name;
    lines.push_back(line);
  }
  return lines;
}

TEST_F(Triage, TwoHundredReportsOfFiveBugsFromTwoBuildsGiveFiveGroups) {
  const std::map<std::string, int> counts{
      {"walk", 60}, {"reserve", 50}, {"parse", 40}, {"release", 30}, {"ping", 20}};
  for (const auto& [bug, count] : counts) {
    for (int index = 0; index < count; ++index)
      crash(
          {index % 2 == 0 ? bugs_program() : bugs_program(moved), bug, std::to_string(index / 2)});
  }
  const json found = groups();
  EXPECT_THAT(
      summaries(found),
      ElementsAre("60 SIGSEGV: shop::walk main", "50 SIGABRT assert work>depth: shop::reserve main",
                  "40 SIGABRT exception std::runtime_error: shop::parse main",
                  "30 SIGABRT: shop::release main", "20 stack overflow: shop::ping shop::pong"));
  for (const json& group : found) EXPECT_EQ(group["builds"].size(), 2U) << group;
}

TEST_F(Triage, ASignatureIsTheDocumentedHash) {
  crash({bugs_program(), "charge"});
  const std::string digest =
      output_of({"md5sum"}, {.input = "SIGSEGV\nshop::store\nshop::charge\nmain\n"});
  EXPECT_THAT(texts_of(groups(), "signature"), ElementsAre(digest.substr(0, 16)));
  // People store these.
  EXPECT_THAT(digest, StartsWith("a6077aeb6d491a48"));
}

const std::map<std::string, std::string> all_bugs{
    {"charge", "SIGSEGV: shop::store shop::charge main"},
    {"refund", "SIGSEGV: shop::store shop::refund main"},
    {"reserve", "SIGABRT assert work>depth: shop::reserve main"},
    {"parse", "SIGABRT exception std::runtime_error: shop::parse main"},
    {"look_up", "SIGABRT exception std::out_of_range: shop::look_up main"},
    {"release", "SIGABRT: shop::release main"},
    {"discard", "SIGABRT: shop::discard main"},
    {"load", "SIGABRT: shop::panic_now shop::log_fatal shop::die shop::load main"},
    {"save", "SIGABRT: shop::panic_now shop::log_fatal shop::die shop::save main"},
    {"notify", "SIGSEGV: shop::notify main"},
    {"measure", "SIGSEGV: shop::measure main"},
    {"copy", "SIGSEGV: shop::copy main"},
    {"walk", "SIGSEGV: shop::walk main"},
    {"even", "SIGSEGV: shop::even main"},
    {"ping", "stack overflow: shop::ping shop::pong"},
    {"visit_all", "SIGSEGV: shop::visit_all::{lambda} shop::visit_all main"}};

Words all_bugs_seen(int times) {
  Words lines;
  for (const auto& [bug, summary] : all_bugs)
    lines.push_back(std::to_string(times) + ' ' + summary);
  return lines;
}

class TriageOfBuild : public Triage, public ::testing::WithParamInterface<Words> {};
INSTANTIATE_TEST_SUITE_P(, TriageOfBuild,
                         ::testing::Values(Words{"g++", "-O2", "-g"}, moved,
                                           Words{"clang++", "-O2", "-g"},
                                           Words{"clang++", "-O0", "-g"},
                                           Words{"g++", "-O0", "-Wl,--strip-debug"},
                                           Words{"g++", "-O2", "-g", "-static-libstdc++"}));

TEST_P(TriageOfBuild, EachBugHasOneSignatureAtAnyDepth) {
  for (const auto& [bug, summary] : all_bugs) {
    for (const char* depth : {"0", "1", "50"}) crash({bugs_program(GetParam()), bug, depth});
  }
  EXPECT_THAT(summaries(groups()), UnorderedElementsAreArray(all_bugs_seen(3)));
}

TEST_F(Triage, CoresShareTheSignaturesOfSavedReportsEvenIfLinkedStatically) {
  for (const auto& [bug, summary] : all_bugs) {
    crash({bugs_program(), bug});
    output_of({"zstd", "-q", "--rm", dump_core({bugs_program(), bug})});
    dump_core({bugs_program({"g++", "-O2", "-g", "-static"}), bug, "1"});
  }
  EXPECT_THAT(summaries(groups()), UnorderedElementsAreArray(all_bugs_seen(3)));
}

TEST_F(Triage, TheSystemLibrariesFilesChangeNoSignature) {
  for (const auto& [bug, summary] : all_bugs) {
    const std::string path = crash({bugs_program(), bug});
    json report = json::parse(read_file(path));
    for (json& module : report["modules"]) {
      if (module["path"] != bugs_program()) module["build_id"] = "0123456789abcdef";
    }
    write_file(path + "-elsewhere", report.dump());
  }
  EXPECT_THAT(summaries(groups()), UnorderedElementsAreArray(all_bugs_seen(2)));
}

TEST_F(Triage, KindsOfCrashInOneFunctionStayApart) {
  for (const char* way : {"1", "2", "3", "4"}) crash({bugs_program(), "audit", way});
  EXPECT_THAT(summaries(groups()),
              UnorderedElementsAre("1 SIGSEGV: shop::audit main", "1 SIGABRT: shop::audit main",
                                   "1 SIGABRT assert depth!=3: shop::audit main",
                                   "1 SIGABRT assert depth<work: shop::audit main"));
}

TEST_F(Triage, ExceptionsThatAreRethrownInOnePlaceStayApart) {
  for (const char* way : {"0", "1"}) crash({bugs_program(), "serve", way});
  dump_core({bugs_program(), "serve", "0"});
  EXPECT_THAT(summaries(groups()),
              UnorderedElementsAre("1 SIGABRT exception std::runtime_error: shop::serve main",
                                   "1 SIGABRT exception std::out_of_range: shop::serve main",
                                   "1 SIGABRT: shop::serve main"));
}

TEST_F(Triage, AnOverflowByOneFrameIsNotBlamedOnARecursion) {
  for (const char* depth : {"0", "2", "40"}) crash({bugs_program(moved), "descend", depth});
  EXPECT_THAT(summaries(groups()),
              ElementsAre("3 stack overflow: shop::take_all shop::descend main"));
}

TEST_F(Triage, TheProgramsOwnHandlersAreSkipped) {
  for (const char* bug : {"charge", "walk", "parse", "look_up", "measure", "ping"}) {
    crash({bugs_program(), bug, "0"}, {"OWN_HANDLERS=1"});
    dump_core({"env", "OWN_HANDLERS=1", bugs_program(moved), bug, "7"});
  }
  EXPECT_THAT(summaries(groups()),
              UnorderedElementsAre("2 SIGSEGV: shop::store shop::charge main",
                                   "2 SIGSEGV: shop::walk main", "2 SIGSEGV: shop::measure main",
                                   "2 SIGABRT exception std::runtime_error: shop::parse main",
                                   "2 SIGABRT exception std::out_of_range: shop::look_up main",
                                   "2 stack overflow: shop::ping shop::pong"));
}

TEST_F(Triage, ASanitizersFramesAreSkipped) {
  const std::string program =
      bugs_program({"g++", "-O1", "-g", "-fsanitize=address", "-static-libasan"});
  crash({program, "release"}, {"ASAN_OPTIONS=abort_on_error=1:symbolize=0"});
  EXPECT_THAT(summaries(groups()), ElementsAre("1 SIGABRT: shop::release main"));
}

TEST_F(Triage, AThrowSiteCountsInPlaceOfTheStack) {
  const auto thread_of = [](json& report) -> json& { return report["threads"][0]; };
  const std::string path = crash({bugs_program(), "parse"});
  json report = json::parse(read_file(path));
  thread_of(report)["throw_site"] = thread_of(report)["frames"];
  thread_of(report)["frames"] = {thread_of(report)["frames"][0]};
  write_file(path, report.dump());
  EXPECT_THAT(summaries(groups()),
              ElementsAre("1 SIGABRT exception std::runtime_error: shop::parse main"));
}

TEST_F(Triage, ACrashWhollyInSystemLibrariesSurvivesARebuild) {
  crash({bugs_program(), "start_in_libc"});
  crash({bugs_program(moved), "start_in_libc"});
  const json found = groups();
  ASSERT_EQ(found.size(), 1U) << found;
  EXPECT_THAT(found[0].value("note", ""), HasSubstr("system libraries"));
}

TEST_F(Triage, DumpsAreGroupedByWhereTheyWait) {
  for (const std::string& program : {bugs_program(), bugs_program(moved)}) {
    for (const std::string state : {"idle", "lock_up"}) {
      const Child child({program, state});
      ASSERT_TRUE(child.wait_for_output("ready"));
      const std::string pid = std::to_string(child.pid());
      std::string dump;
      // It says that it is ready just before it waits.
      const char* const wanted = state == "idle" ? "\"pause\"" : "\"deadlocks\"";
      for (int tries = 0; tries < 100 && dump.find(wanted) == dump.npos; ++tries)
        dump = output_of({staged_path("bin/unspool"), "pid", "--json", pid});
      write_file(folder_ + "/" + pid, dump);
    }
  }
  EXPECT_THAT(summaries(groups()),
              UnorderedElementsAre("2 no crash: shop::idle main", "2 deadlock: shop::transfer"));
}

TEST_F(Triage, PythonsCallersStayApart) {
  REQUIRE(fs::exists("/usr/bin/python3"), "python3 is not installed");
  const std::string script =
      "import ctypes, sys\n"
      "def read(depth): return read(depth - 1) if depth else ctypes.string_at(8)\n"
      "def first(): read(int(sys.argv[2]))\n"
      "def second(): read(int(sys.argv[2]))\n"
      "globals()[sys.argv[1]]()\n";
  for (const char* caller : {"first", "second"}) {
    for (const char* depth : {"0", "40"}) crash({"/usr/bin/python3", "-c", script, caller, depth});
  }
  EXPECT_THAT(summaries(groups()), UnorderedElementsAre("2 SIGSEGV: string_at read first",
                                                        "2 SIGSEGV: string_at read second"));
}

TEST_F(Triage, WithoutNamesItGroupsByOffsetAndSaysSo) {
  const std::string stripped = workspace_.build("stripped", {"strip", bugs_program()});
  for (const char* bug : {"walk", "load", "save"}) {
    for (const char* depth : {"0", "30"}) crash({stripped, bug, depth});
  }
  const json found = groups();
  EXPECT_THAT(summaries(found), ElementsAre(StartsWith("2 "), StartsWith("2 "), StartsWith("2 ")));
  EXPECT_THAT(texts_of(found, "note"), Each(HasSubstr("build ID and offset")));
  EXPECT_THAT(triage({folder_}).out, HasSubstr("--debug-dir"));

  fs::remove(stripped);
  EXPECT_EQ(texts_of(groups(), "signature"), texts_of(found, "signature"));

  const json named =
      findings({"--debug-dir", fs::path(bugs_program()).parent_path(), folder_})["groups"];
  EXPECT_THAT(summaries(named),
              UnorderedElementsAre("2 " + all_bugs.at("walk"), "2 " + all_bugs.at("load"),
                                   "2 " + all_bugs.at("save")));
  EXPECT_THAT(texts_of(named, "note"), Each(""));
}

TEST_F(Triage, AProgramRebuiltAtTheSamePathLendsNoNames) {
  const std::string path = workspace_.path("shop");
  for (const Words& flags : {Words{}, Words{"-R", ".note.gnu.build-id"}}) {
    output_of(Words{"objcopy", bugs_program(), path} + flags);
    const std::string report = crash({path, "charge"});
    EXPECT_THAT(triage({report}).out, HasSubstr("shop::charge"));
    // The clock of files is coarse.
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    output_of(Words{"objcopy", bugs_program(moved), path} + flags);
    const std::string text = triage({report}).out;
    EXPECT_THAT(text, HasSubstr("build ID and offset"));
    EXPECT_THAT(text, Not(HasSubstr("shop::")));
  }
}

}  // namespace
}  // namespace unspool::testing
