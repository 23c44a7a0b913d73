#include <nlohmann/json.hpp>

#include "every_way.hpp"
#include "support/tools.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;

std::string build(const Workspace& workspace, const Words& compiler) {
  const Words compile = compiler + Words{"-O2", "-g", "-fPIC", "-fsemantic-interposition"};
  const std::string apart = program_file("tail_calls_apart.c");
  const Words parts = {workspace.build("unit.o", compile + Words{"-c", "-DOTHER_UNIT", apart}),
                       workspace.build("bare.o", {compiler[0], "-O2", "-c", "-DBARE_UNIT", apart}),
                       workspace.build("libapart.so", compile + Words{"-shared", apart})};
  return workspace.build("tail_calls",
                         compiler + Words{"-O2", "-g", "-pthread", "-Wl,--wrap=wrapped",
                                          program_file("tail_calls.c"), program_file("cases.c")},
                         parts);
}

const Texts expected = {
    {"direct", "leaf"},
    {"chain", "leaf, second [tail call], first [tail call]"},
    {"units", "leaf, second [tail call], in_other_unit [tail call]"},
    {"library",
     "leaf, second [tail call], in_other_unit [tail call], hidden [tail call], in_library [tail "
     "call]"},
    {"fork", "leaf, second [tail call], ..., either? [tail call], before_either [tail call]"},
    {"dead_end", "leaf, second [tail call], first [tail call], one_way_fits [tail call]"},
    {"loop", "leaf, ping [tail call], ..."},
    {"loop_to_itself", "tick, ..."},
    {"pointer", "leaf, ..., dispatch? [tail call]"},
    {"pointer_or_not", "leaf, ..., pointer_or_first? [tail call]"},
    {"called_by_pointer", "leaf"},
    {"bare", "leaf, ..., bare_or_first? [tail call]"},
    {"inlined", "leaf, inlined [inlined] [tail call], has_inlined [tail call]"},
    {"recursion", "recurse, recurse, repeated 18 times, recurse, start_recursion [tail call]"},
    {"wrapped", "leaf, wrapped [tail call], __wrap_wrapped [tail call]"},
    {"weak", "leaf, hook [tail call]"},
    {"unlisted", "leaf, ..., unlisted_or_first? [tail call]"},
    {"replaced", "leaf, ..., calls_replaceable [tail call]"},
};

class TailCalls : public TestWithParam<Words> {};

TEST_P(TailCalls, AreShownAsFarAsTheyAreCertain) {
  REQUIRE_TOOL(GetParam()[0]);
  const Workspace workspace;
  Texts wanted = expected;
  // gcc does not describe this call.
  if (GetParam()[0] == "clang") wanted["pointer"] = "leaf, ..., dispatch [tail call]";
  expect_cases(workspace, {build(workspace, GetParam())}, wanted);
}

INSTANTIATE_TEST_SUITE_P(Compilers, TailCalls,
                         Values(Words{"gcc"}, Words{"gcc", "-gdwarf-4"},
                                Words{"gcc", "-gsplit-dwarf"}, Words{"clang"},
                                Words{"clang", "-gdwarf-4"}));

class TailCallsOfGcc : public Test {
 protected:
  Workspace workspace;
  std::string program = build(workspace, {"gcc"});
};

TEST_F(TailCallsOfGcc, NeedOnlyTheDebugFilesOfASavedReport) {
  const std::string saved = workspace.path("report.json");
  write_file(saved, unspool({"core", "--json", kernel_core(workspace, {program})}).out);
  create_directory(workspace.root() / "symbols");
  for (const std::string name : {"tail_calls", "libapart.so"}) {
    output_of(
        {"objcopy", "--only-keep-debug", workspace.path(name), workspace.path("symbols/" + name)});
    std::filesystem::remove(workspace.path(name));
  }
  Texts found =
      cases_in(unspool({"symbolize", "--debug-dir", workspace.path("symbols"), saved}).out);
  for (const std::string name : {"chain", "units", "fork"})
    EXPECT_EQ(found[name], expected.at(name));
}

TEST_F(TailCallsOfGcc, AreMembersOfTheirCalleeInJsonAndCountInFlameGraphs) {
  const auto child = start({cases_program(), "become", program}, {{"WAIT=1"}});
  const std::string report = unspool({"pid", "--json", pid_of(*child)}).out;
  for (const auto& [id, thread] : parse_threads(report))
    EXPECT_THAT(thread.functions(), Not(HasSubstr("second")));
  const nlohmann::json flat = nlohmann::json::parse(report).flatten();
  std::string frame;
  for (const auto& [path, value] : flat.items()) {
    if (value == "before_either")
      frame = path.substr(0, path.find("/tail_calls/2/calls/0/function"));
  }
  EXPECT_EQ(flat.at(frame + "/calls/0/function"), "leaf");
  EXPECT_EQ(flat.at(frame + "/tail_calls/0/calls/0/function"), "second");
  EXPECT_EQ(flat.at(frame + "/tail_calls/0/may_lack_tail_calls"), true);
  EXPECT_FALSE(flat.contains(frame + "/tail_calls/1/calls/0/line"));

  EXPECT_THAT(unspool({"pid", "--folded", pid_of(*child)}).out,
              HasSubstr("case_chain;first;second;leaf;"));
}

TEST_F(TailCallsOfGcc, AreMarkedInTheLibrarysFrames) {
  const std::string lister =
      workspace.build("marks", {"gcc", program_file("marks.c")}, unspool_flags());
  EXPECT_THAT(output_of({lister, kernel_core(workspace, {program})}),
              HasSubstr("leaf second(tail)(gap) either(tail) before_either(tail) case_fork "));
}

TEST(TailCallsToTheCLibrary, AreFoundInClangsCodeThoughItDoesNotListThem) {
  REQUIRE_TOOL("clang");
  const Workspace workspace;
  write_file(workspace.path("copy.c"), R"(#include <string.h>
void (*volatile copy_much)(void);
__attribute__((noinline)) void copy_row(void* to, const void* from, size_t size) {
  if (size > 999) return copy_much();
  memcpy(to, from, size);
}
int main(int count, char** words) { return copy_row(words[count], words, count * 9), 0; }
)");
  const std::string program =
      workspace.build("copy", {"clang", "-O2", "-g", "-U_FORTIFY_SOURCE", "copy.c"});
  EXPECT_THAT(unspool({"run", program}).err,
              ContainsRegex("in copy_row at [^ ]*copy.c(:5)? .tail call."));
}

TEST(TailCallsToTheCLibrary, ReachWhicheverFunctionAnIfuncHasChosen) {
  const Workspace workspace;
  write_file(workspace.path("copy.c"), R"(#include <string.h>
__attribute__((noipa)) void* copy_row(void* to, const void* from, size_t size) {
  return memcpy(to, from, size);
}
int main(int count, char** words) { return copy_row(0, words, count * 9) != 0; }
)");
  const std::string program =
      workspace.build("copy", {"gcc", "-O2", "-g", "-U_FORTIFY_SOURCE", "copy.c"});
  EXPECT_THAT(unspool({"run", program}).err,
              ContainsRegex("in copy_row at [^ ]*copy.c:3 .tail call.\n +to=0x0, [^\n]*\n(  "
                            "+[>0-9][^\n]*\n)*  #2 [^\n]* in main"));
}

}  // namespace
}  // namespace unspool::testing
