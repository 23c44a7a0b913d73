// The programs of examples/, and their copies in the documentation.

#include <gmock/gmock.h>

#include <csignal>
#include <map>

#include "support/process.hpp"
#include "support/toolchain.hpp"
#include "support/workspace.hpp"

namespace unspool::testing {
namespace {

namespace fs = std::filesystem;

Words files_in(const std::string& folder) {
  Words names;
  for (const fs::directory_entry& entry : fs::directory_iterator(source_path(folder))) {
    names.push_back(folder + '/' + entry.path().filename().native());
  }
  std::ranges::sort(names);
  return names;
}

TEST(Documentation, EachQuotedExampleEqualsItsFile) {
  size_t quoted = 0;
  for (const std::string& page : files_in(".") + files_in("docs")) {
    if (!page.ends_with(".md")) continue;
    const Words lines = lines_of(read_file(source_path(page)));
    for (size_t index = 0; index < lines.size(); ++index) {
      if (!lines[index].starts_with("<!-- examples/")) continue;
      const std::string name = lines[index].substr(5, lines[index].find(" -->") - 5);
      while (lines.at(++index).empty()) continue;
      ASSERT_THAT(lines[index], ::testing::StartsWith("```")) << page << ": " << name;
      std::string text;
      while (lines.at(++index) != "```") text += lines[index] + '\n';
      EXPECT_EQ(text, read_file(source_path(name))) << page << ": " << name;
      ++quoted;
    }
  }
  EXPECT_GT(quoted, 0U);
}

struct Expectation {
  /// Matches part of what it prints on either output.
  std::string pattern = ".";
  /// One that crashes is started by `unspool run`.
  int signal = 0;
  /// "SELF" stands for a copy of the example's binary, and "MAIN" for the address of main in it.
  Words arguments;
};

/// An example that is not here must end well and print something.
const std::map<std::string, Expectation> expectations{
    {"copied_stack.cpp", {"main at [^ ]*copied_stack.cpp:[0-9]+.*\n_start"}},
    {"crash_handler.cpp", {"^working\n$"}},
    {"inspect.c", {"main at [^ ]*inspect.c:[0-9]+"}},
    {"libbacktrace_walk.c", {"^main at [^ ]*libbacktrace_walk.c:[0-9]+"}},
    {"name_address.c", {"main at [^ ]*name_address.c:[0-9]+"}},
    {"name_in_file.cpp", {"main at [^ ]*name_in_file.cpp:[0-9]+", 0, {"SELF", "MAIN"}}},
    {"shop.cpp",
     {"crashed: SIGSEGV.*stock=0x0, count=12.*shop::Cart::add.* at [^ ]*shop.cpp:[0-9]+", SIGSEGV}},
    {"suspended_fiber.c", {"in wait_for_input at [^ ]*suspended_fiber.c:7\n[^\n]* in serve at"}},
    {"syminfo.c", {"^$", 0, {"SELF"}}},
    {"throw_site.cpp", {"throw_site.cpp:[0-9]+"}},
};

Words libraries_for(const std::string& source) {
  const std::pair<const char*, const char*> clues[] = {
      {"current_exception", "-lunspool-exceptions"},
      {"<execinfo.h>", "-lexecinfo"},
      {"<backtrace.h>", "-lbacktrace"},
      {"elf.h>", "-lunspool-elf"},
      {"<libunwind-ptrace.h>", "-lunwind-ptrace"},
      {"<libunwind-coredump.h>", "-lunwind-coredump"},
      {"<libunwind", "-lunwind-generic"},
      {"<libunwind", "-lunwind"}};
  Words flags{"-I" + source_path("include/unspool/compat"), "-L" + staged_path("lib/unspool"),
              "-Wl,-rpath," + staged_path("lib/unspool")};
  for (const auto& [text, library] : clues) {
    if (source.find(text) != std::string::npos) flags.emplace_back(library);
  }
  return flags + unspool_flags();
}

std::string argument_for(const std::string& word, const std::string& program) {
  if (word == "SELF") {
    fs::copy_file(program, program + ".copy");
    return program + ".copy";
  }
  if (word != "MAIN") return word;
  const std::string symbols = output_of({"nm", program});
  return symbols.substr(symbols.find(" T main\n") - 16, 16);
}

class Example : public ::testing::TestWithParam<std::string> {};

INSTANTIATE_TEST_SUITE_P(, Example, ::testing::ValuesIn(files_in("examples")),
                         [](const auto& tested) {
                           std::string name = fs::path(tested.param).filename();
                           std::ranges::replace_if(
                               name, [](char letter) { return letter == '.' || letter == '-'; },
                               '_');
                           return name;
                         });

TEST_P(Example, CompilesWithoutWarningsAndRuns) {
  const Workspace workspace;
  const fs::path source = source_path(GetParam());
  const Words compiler = source.extension() == ".c" ? Words{"cc"} : Words{"c++", "-std=c++17"};
  Words command{workspace.build("example",
                                compiler + Words{"-g", "-Wall", "-Wextra", "-Werror", source},
                                libraries_for(read_file(source)))};

  const auto known = expectations.find(source.filename());
  const Expectation expected = known == expectations.end() ? Expectation{} : known->second;
  for (const std::string& word : expected.arguments)
    command.push_back(argument_for(word, command[0]));
  if (expected.signal != 0) command = Words{staged_path("bin/unspool"), "run"} + command;
  const Outcome outcome = run(command, {.directory = workspace.root()});
  EXPECT_EQ(outcome.status, expected.signal == 0 ? 0 : 128 + expected.signal) << outcome;
  EXPECT_THAT(outcome.out + outcome.err, ::testing::ContainsRegex(expected.pattern));
}

}  // namespace
}  // namespace unspool::testing
