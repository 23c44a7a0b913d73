// Folded frames, short lines and quoted source, in each command that prints a report.

#include <gmock/gmock.h>

#include <regex>

#include "targets.hpp"

namespace unspool::testing {
namespace {

namespace fs = std::filesystem;
using namespace ::testing;

const std::string fold_line =
    "      \\.\\.\\. ([0-9]+) frames of the standard library \\(std::[^\n]*\\); --full shows them";

size_t longest_line_of(const std::string& text) {
  size_t longest = 0;
  for (const std::string& line : lines_of(text)) longest = std::max(longest, line.size());
  return longest;
}

/// For each frame, its place or "folded". It checks that the numbers count the folded ones.
Words places_in(const std::string& report) {
  Words places;
  size_t number = 0;
  const std::regex fold(fold_line);
  for (const std::string& line : lines_of(report)) {
    if (std::smatch match; line.starts_with("      ...") && std::regex_match(line, match, fold)) {
      places.insert(places.end(), std::stoul(match[1]), "folded");
      number += std::stoul(match[1]);
    } else if (line.starts_with("  #")) {
      EXPECT_EQ(std::stoul(line.substr(3)), number++) << line;
      places.push_back(line.substr(line.rfind('/') + 1));
    } else if (line.empty()) {
      number = 0;
    }
  }
  return places;
}

void expect_short_form(const std::string& brief, const std::string& full) {
  SCOPED_TRACE(brief);
  EXPECT_LE(longest_line_of(brief), 240U);
  EXPECT_THAT(brief, ContainsRegex(fold_line));
  EXPECT_THAT(full, Not(HasSubstr("frames of the standard")));
  const Words all = places_in(full);
  const Words shown = places_in(brief);
  ASSERT_EQ(shown.size(), all.size());
  for (size_t index = 0; index < all.size(); ++index) {
    const bool must_show = index == 0 || all[index].starts_with("thread_pool.cpp") ||
                           all[index].find("+0x") != std::string::npos;
    if (must_show || shown[index] != "folded") {
      EXPECT_EQ(shown[index], all[index]);
    }
  }
}

class ShortReport : public Test {
 protected:
  std::string build(const std::string& compiler, const Words& flags) const {
    return folder.build("pool", Words{compiler, "-std=c++17", "-g", "-pthread", source} + flags);
  }

  /// The report as it is printed at the crash. It is saved as well.
  std::string crash(const Words& command) const {
    fs::remove_all(folder.path("saved"));
    return unspool(Words{"run", "--report-dir", folder.path("saved")} + command).err;
  }
  std::string saved() const { return fs::directory_iterator(folder.path("saved"))->path(); }

  Workspace folder;
  std::string source = source_path("tests/inspect/programs/thread_pool.cpp");
};

TEST_F(ShortReport, OfAThreadPoolFitsOnOneScreenAndQuotesTheProgram) {
  for (const std::string compiler : {"g++", "clang++"}) {
    const std::string pool = build(compiler, {"-O0"});
    const std::string report = crash({pool});
    const std::string full = unspool({"symbolize", "--full", saved()}).out;
    expect_short_form(report, full);
    expect_short_form(unspool({"symbolize", saved()}).out, full);
    EXPECT_LE(lines_of(report).size(), 45U) << report;
    EXPECT_THAT(report, AllOf(ContainsRegex("#0  [^\n]* in std::vector<int>::size"),
                              ContainsRegex("library \\(std::packaged_task, "),
                              ContainsRegex("in shop::Pool::submit<[^\n]*::operator\\(\\)"),
                              HasSubstr("|   return orders.size() + prices->size();\n"),
                              Not(HasSubstr("_M_finish"))));
    EXPECT_GT(longest_line_of(full), 1000U);
    EXPECT_THAT(full, HasSubstr("_M_finish"));
    EXPECT_EQ(unspool({"symbolize", "--json", saved()}).out,
              unspool({"symbolize", "--json", "--full", saved()}).out);
  }
}

TEST_F(ShortReport, HasTheProgramsInlinedCallsAndNamesWhatItCalled) {
  const std::string report = crash({build("g++", {"-O2"}), "throw"});
  expect_short_form(report, unspool({"symbolize", "--full", saved()}).out);
  EXPECT_THAT(report, AllOf(HasSubstr("library (std::vector::at); --full"),
                            HasSubstr("|   if (mode == \"throw\")")));
}

TEST_F(ShortReport, IsFullOnRequestInEachCommand) {
  const std::string pool = build("g++", {"-O0"});
  const std::string core = kernel_core(folder, {pool});
  const auto child = start({pool, "hang"});
  ASSERT_TRUE(eventually([&] {
    return ::testing::Value(unspool({"pid", pid_of(*child)}).out,
                            AllOf(HasSubstr("std::future::get"), HasSubstr("in pause")));
  }));
  for (const Words& command : {Words{"core", core}, Words{"pid", pid_of(*child)}}) {
    const std::string full = unspool(command + Words{"--full"}).out;
    expect_short_form(unspool(command).out, full);
    EXPECT_EQ(output_of(Words{staged_path("bin/unspool")} + command, {{"UNSPOOL_FULL=1"}}), full);
  }
  EXPECT_GT(longest_line_of(crash({"--full", pool})), 1000U);
  const std::string traced = build("g++", {"-O0", "-static"});
  EXPECT_THAT(crash({traced}), ContainsRegex(fold_line));
  EXPECT_THAT(crash({"--full", traced}), Not(ContainsRegex(fold_line)));
}

TEST_F(ShortReport, LeavesRawFramesToBeNamedLater) {
  const std::string pool = build("g++", {"-O0"});
  const Workspace symbols;
  fs::copy(pool, symbols.root());
  output_of({"strip", "-g", pool});
  const std::string report = crash({pool});
  EXPECT_LE(longest_line_of(report), 240U) << report;
  const std::string named = output_of(
      {staged_path("bin/unspool"), "symbolize", "--debug-dir", symbols.root()}, {.input = report});
  size_t raw_count = 0;
  for (const std::string& line : lines_of(named)) {
    if (line.find(pool + "+0x") == std::string::npos) continue;
    EXPECT_THAT(line, HasSubstr(" => "));
    ++raw_count;
  }
  EXPECT_GT(raw_count, 40U);
  EXPECT_LT(longest_line_of(named), 500U);
}

TEST_F(ShortReport, CutsALongPathAndBreaksALongMessage) {
  const fs::path deep = folder.root() / std::string(200, 'a') / std::string(100, 'b');
  fs::create_directories(deep);
  source = deep / "long.cpp";
  write_file(source,
             "#include <stdexcept>\n"
             "int main() { throw std::runtime_error(std::string(1000, 'x') + \"end\"); }\n");
  const std::string report =
      crash({"--output", folder.path("text"), build("g++", {}), std::string(1000, 'y')});
  const std::string text = read_file(folder.path("text"));
  EXPECT_THAT(report, Not(HasSubstr("crashed")));
  EXPECT_LE(longest_line_of(text), 240U) << text;
  EXPECT_THAT(text, AllOf(HasSubstr("xxend\n"), HasSubstr("yyy...\n"),
                          HasSubstr(" in main at .../" + std::string(100, 'b') + "/long.cpp:2\n")));
}

TEST_F(ShortReport, FoldsSystemHeadersButNotWhatTheProgramAddsToStd) {
  source = folder.path("own.cpp");
  write_file(source, R"(#include <boost/range/algorithm/for_each.hpp>
#include <unordered_set>
struct Key { int* place; bool operator==(const Key&) const { return true; } };
int peek(int* place) { return *place; }
template <> struct std::hash<Key> { size_t operator()(Key key) const { return peek(key.place); } };
int main() {
  Key keys[1] = {};
  boost::for_each(keys, [](Key key) { std::unordered_set<Key>().insert(key); });
}
)");
  EXPECT_THAT(crash({build("g++", {})}),
              AllOf(ContainsRegex("#1  [^\n]* in std::hash<Key>::operator"),
                    HasSubstr("frames of the standard library (std::unordered_set::insert)"),
                    HasSubstr("2 frames of the standard library and system headers "
                              "(boost::range::for_each, std::for_each)")));
}

}  // namespace
}  // namespace unspool::testing
