// The names of coroutines and of constrained templates, from real compilers.

#include <set>
#include <sstream>

#include "support/tools.hpp"
#include "symbolize/names/demangle.hpp"
#include "symbolize/samples.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;

/// The functions at every address of the code that a command compiles.
std::set<std::string> functions_of(const std::string& command) {
  const Workspace workspace;
  shell(workspace, command + " -std=c++20 -o program");
  Namer namer;
  symbolize::Binary& binary = namer.open(workspace.path("program"));
  std::set<std::string> functions;
  for (const std::string& line :
       lines_of(shell(workspace, "llvm-nm -P --defined-only program | grep ' [TtW] '"))) {
    std::string ignored;
    uint64_t start = 0;
    uint64_t size = 0;
    std::istringstream(line) >> ignored >> ignored >> std::hex >> start >> size;
    for (uint64_t address = start; address < start + size; ++address) {
      EXPECT_TRUE(binary.calls_at(
          address, [&](const symbolize::Call& frame) { functions.emplace(frame.function); }));
    }
  }
  return functions;
}

/// Older versions put no constraints into their symbols.
class WithClang19 : public Test {
 protected:
  void SetUp() override { REQUIRE_TOOL("clang++-19"); }
};

class GccCoroutines : public TestWithParam<const char*> {};
class ClangCoroutines : public WithClang19, public WithParamInterface<const char*> {};
using ConstrainedTemplates = WithClang19;

TEST_P(GccCoroutines, AreNamedAsTheUsersFunctions) {
  const auto functions = functions_of(std::string("g++ $P/coroutines.cpp ") + GetParam());
  EXPECT_THAT(functions, Each(Not(HasSubstr("_Z"))));
  for (const std::string name :
       {"shop::fetch_row(int*)", "shop::hidden(int*)", "Task shop::generic<int>(int*, int)",
        "Task shop::constrained<int>(int*)", "shop::Table<int>::scan(int*) const",
        "shop::Table<int>::operator()(int*)", "shop::(anonymous namespace)::unnamed(int*)",
        "main::{lambda(int*)#1}::operator()(int*) const"}) {
    EXPECT_THAT(functions, IsSupersetOf({name + " [clone .actor]", name + " [clone .destroy]"}));
  }
  EXPECT_THAT(functions, Contains(StartsWith("shop::outer(int*)::Local::visit(int*, ")));
}

TEST_P(ClangCoroutines, AreNamedAsTheUsersFunctions) {
  const auto functions = functions_of(std::string("clang++-19 $P/coroutines.cpp ") + GetParam());
  EXPECT_THAT(functions, Each(Not(HasSubstr("_Z"))));
  // In full debug information, clang gives a part the name of the whole.
  const bool names_parts = !std::string_view(GetParam()).ends_with("-g");
  for (const std::string suffix : {" [clone .resume]", " [clone .destroy]"}) {
    EXPECT_THAT(functions, Contains("shop::fetch_row(int*)" + (names_parts ? suffix : "")));
  }
}

constexpr const char* builds[] = {"-O0", "-O0 -g", "-O2", "-O2 -g", "-O2 -g1"};
INSTANTIATE_TEST_SUITE_P(, GccCoroutines, ValuesIn(builds));
INSTANTIATE_TEST_SUITE_P(, ClangCoroutines, ValuesIn(builds));

TEST_F(ConstrainedTemplates, AreNamedWhereInlinedToo) {
  EXPECT_THAT(functions_of("clang++-19 $P/concepts.cpp -O1 -g"),
              AllOf(Each(Not(HasSubstr("_Z"))), Contains(HasSubstr("__sort_fn::operator()<"))));
}

/// clang can be told to leave the constraints out of its symbols, which libiberty then reads alone.
TEST_F(ConstrainedTemplates, ReadAsWithoutTheirConstraints) {
  const Workspace workspace;
  const auto symbols = [&](const std::string& flags) {
    return lines_of(shell(workspace, "clang++-19 -std=c++20 -c $P/concepts.cpp " + flags +
                                         "; llvm-nm -pj --defined-only concepts.o | grep ^_Z"));
  };
  const Lines constrained = symbols("");
  const Lines plain = symbols("-fclang-abi-compat=17");
  ASSERT_EQ(constrained.size(), plain.size());

  ScopedArena arena;
  size_t compared = 0;
  for (size_t index = 0; index < plain.size(); ++index) {
    const std::string name(symbolize::demangle(constrained[index], arena));
    const std::string expected(symbolize::demangle(plain[index], arena));
    EXPECT_THAT(name, Not(StartsWith("_Z")));
    // The older symbols place friends in the namespace, and qualify concepts in full.
    const bool is_named_otherwise = expected.find("operator==") != std::string::npos ||
                                    expected.find("borrowed_range") != std::string::npos;
    if (constrained[index] == plain[index] || is_named_otherwise) continue;
    ++compared;
    if (name == expected) continue;
    // Its substitutions would also make sense if gcc had written it.
    EXPECT_THAT(name, ::testing::ContainsRegex("^std::ranges::__[a-z_]+_fn::operator\\(\\)<"))
        << expected;
    EXPECT_THAT(expected, HasSubstr(name.substr(0, name.rfind(" const"))));
  }
  EXPECT_GT(compared, 40U);
}

}  // namespace
}  // namespace unspool::testing
