// Split DWARF 5 as gcc 7 to 10 wrote it.

#include <tuple>

#include "support/tools.hpp"
#include "symbolize/samples.hpp"

namespace unspool::testing {
namespace {

/// The version of gcc, and whether the units are in a package.
class OldSplitDwarf : public ::testing::TestWithParam<std::tuple<int, bool>> {};

TEST_P(OldSplitDwarf, GivesNamesAndInlinedCalls) {
  const auto [version, is_packed] = GetParam();
  // Version 22 hangs on string offsets without a header.
  const std::string packer = version == 8 ? "llvm-dwp-14" : "llvm-dwp";
  if (is_packed) REQUIRE_TOOL(packer);
  const Workspace workspace;
  shell(workspace, "source=" + source_path("tests/cli/addr2line/programs/old_split_unit.s") +
                       " version=" + std::to_string(version) + R"(
    for n in 1 2; do
      as --defsym GCC=$version --defsym UNIT=$n $source -o unit$n.o
      objcopy --extract-dwo unit$n.o unit$n.dwo
      objcopy --strip-dwo unit$n.o
    done
    ld -e outer_1 unit1.o unit2.o -o program)");
  if (is_packed) shell(workspace, packer + " unit1.dwo unit2.dwo -o program.dwp; rm *.dwo");

  const std::string program = workspace.path("program");
  Namer namer;
  const auto answers = namer.probes(program, program);
  EXPECT_EQ(answers.at("probe_1"), (Lines{"inner_1 unit1.c:11", "outer_1 unit1.c:21"}));
  EXPECT_EQ(answers.at("probe_2"), (Lines{"inner_2 unit2.c:11", "outer_2 unit2.c:21"}));
  EXPECT_EQ(namer.frames(program, symbols_of(program).at("probe_2") - 1),
            Lines{"outer_2 unit2.c:22"});
  EXPECT_THAT(namer.warnings, ::testing::IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(, OldSplitDwarf,
                         ::testing::Combine(::testing::Values(8, 10), ::testing::Bool()));

}  // namespace
}  // namespace unspool::testing
