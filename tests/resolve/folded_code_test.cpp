#include <set>

#include "every_way.hpp"
#include "support/tools.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;

std::string build(const Workspace& workspace, const Words& compiler) {
  const Words compile =
      Words{compiler[0], "-O2", "-g", "-w", "-pthread", "-ffunction-sections", "-fno-exceptions"} +
      Words(compiler.begin() + 1, compiler.end());
  const std::string source = program_file("folded.cpp");
  return workspace.build(
      "folded", compile + Words{source},
      {workspace.build("unit.o", compile + Words{"-c", "-DOTHER_UNIT", source}),
       workspace.build("cases.o", {"gcc", "-O2", "-g", "-c", program_file("cases.c")})});
}

auto is_either(const std::string& stem, const std::string& mark = "") {
  const auto one = [&](const std::string& first, const std::string& other) {
    return HasSubstr(stem + first + mark + " [code shared with " + stem + other);
  };
  return AnyOf(one("price", "count"), one("count", "price"));
}

std::set<int> lines_of_namesakes(const std::string& report) {
  std::set<int> lines;
  for (const ReportThread& thread : parse_text(report)) {
    for (const ReportLine& frame : thread.lines) {
      if (frame.function.starts_with("namesake")) lines.insert(frame.line);
    }
  }
  return lines;
}

class FoldedCode : public TestWithParam<std::tuple<Words, std::string>> {};

TEST_P(FoldedCode, IsNamedByItsCallerOrElseSaidToBeShared) {
  const auto& [compiler, linker] = GetParam();
  REQUIRE_TOOL(compiler[0]);
  REQUIRE_TOOL("ld." + linker);
  const Workspace workspace;
  const std::string program =
      build(workspace, compiler + Words{"-fuse-ld=" + linker, "-Wl,--icf=all"});
  const Texts certain = {{"price", "store_price"},
                         {"count", "store_count"},
                         {"far", "store_far"},
                         {"outer_price", "local_price, outer_price"},
                         {"outer_count", "local_count, outer_count"},
                         {"jump_price", "store_price, jump_price [tail call]"},
                         {"jump_count", "store_count, jump_count [tail call]"},
                         {"host_price", "inlined_price [inlined], host_price"},
                         {"host_count", "inlined_count [inlined], host_count"},
                         {"int", "put<int>"},
                         {"float", "put<float>"},
                         {"plain", "plain_price"},
                         {"local_int", "put_locally<int>"},
                         {"local_float", "put_locally<float>"},
                         {"namesake", "namesake"},
                         {"far_namesake", "namesake, call_far_namesake"}};
  for (const auto& [source, report] : reports_of(workspace, {program})) {
    SCOPED_TRACE(source);
    Texts found = cases_in(report);
    for (const auto& [name, frames] : certain) EXPECT_EQ(found[name], frames);
    EXPECT_THAT(lines_of_namesakes(report), SizeIs(2));
    // It could as well be a function of a unit that has no DWARF.
    EXPECT_EQ(found["alias"], "original [code shared with other_name]");
    EXPECT_THAT(found["pointer"], is_either("plain_"));
    EXPECT_THAT(found["outer_pointer"], AllOf(is_either("local_"), is_either("outer_")));
    EXPECT_THAT(found["constructor"], AllOf(StartsWith("Cart::Cart"), Not(HasSubstr("shared"))));
  }
}

INSTANTIATE_TEST_SUITE_P(Toolchains, FoldedCode,
                         Combine(Values(Words{"g++", "-fno-ipa-icf"}, Words{"clang++"}),
                                 Values("lld", "mold", "gold")));

TEST(CodeThatGccHasFolded, IsNamedByItsCallerThoughItHasNoLines) {
  const Workspace workspace;
  write_file(workspace.path("twins.c"), R"(
__attribute__((noinline)) static int get_price(volatile int* row) { return row[1] * 3; }
__attribute__((noinline)) static int get_count(volatile int* row) { return row[1] * 3; }
int row[2], *volatile nowhere;
int main(int count, char**) { return count > 1 ? get_price(nowhere) + get_count(row) : get_price(row) + get_count(nowhere); }
)");
  for (const std::string flag : {"-fno-lto", "-flto"}) {
    const std::string program =
        workspace.build("twins", {"g++", "-xc++", "-O2", "-g", flag, "twins.c"});
    EXPECT_THAT(unspool({"run", program, "1"}).err,
                ContainsRegex("#0 [^\n]* in get_price[^\n]* at [^ ]*twins.c(:2)?\n"))
        << flag;
    EXPECT_THAT(unspool({"run", program}).err,
                ContainsRegex("#0 [^\n]* in get_count[^\n]*(twins.c|twins.c:3|no line[^\n]*)\n"))
        << flag;
  }
}

TEST(CodeThatGccHasFolded, IsNamedByItsCallerThoughNoSymbolHasItsName) {
  const Workspace workspace;
  write_file(workspace.path("twins.cpp"), R"(int* volatile nowhere;
int main(int count, char**) {
  const auto one = [](int value) __attribute__((noinline)) { *nowhere = 3 * value; };
  const auto other = [](int value) __attribute__((noinline)) { *nowhere = 3 * value; };
  if (count > 1) one(count);
  other(count);
})");
  const std::string program =
      workspace.build("twins", {"g++", "-O2", "-g", "-fno-ipa-cp", "-fno-ipa-sra", "twins.cpp"});
  EXPECT_THAT(parse_text(unspool({"run", program, "1"}).err).at(0).lines.at(0).line, AnyOf(0, 3));
  EXPECT_THAT(parse_text(unspool({"run", program}).err).at(0).lines.at(0).line, AnyOf(0, 4));
}

TEST(Aliases, AreNotSharedCodeWhereTheLinkerCannotFold) {
  const Workspace workspace;
  expect_cases(workspace, {build(workspace, {"g++", "-fno-ipa-icf", "-fuse-ld=bfd"})},
               {{"alias", "original"}});
}

TEST(FoldedCodeWithoutDwarf, IsSaidToBeShared) {
  REQUIRE_TOOL("ld.lld");
  const Workspace workspace;
  const std::string program =
      build(workspace, {"g++", "-fno-ipa-icf", "-g0", "-fuse-ld=lld", "-Wl,--icf=all"});
  const std::string core = kernel_core(workspace, {program});
  Texts found = cases_in(unspool({"core", core}).out);
  EXPECT_THAT(found["plain"], is_either("plain_", "?"));
  EXPECT_THAT(found["count"],
              AllOf(HasSubstr("store_price"), HasSubstr("store_count"), HasSubstr("store_far")));
  EXPECT_EQ(found["constructor"], "Cart::Cart?");
  EXPECT_THAT(unspool({"core", "--json", core}).out,
              ContainsRegex(R"("sharers":1,"shared_with":."plain_)"));
}

}  // namespace
}  // namespace unspool::testing
