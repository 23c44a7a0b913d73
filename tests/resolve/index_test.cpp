// Reports of programs that have an index, or much compressed debug information.

#include "every_way.hpp"
#include "support/tools.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;

class IndexedProgram : public Test {
 protected:
  /// `extra` is assembly code, which comes first.
  std::string build(const std::string& source, const Words& flags = {},
                    const std::string& extra = "") const {
    write_file(workspace.path("extra.s"), extra + "\n.section .note.GNU-stack,\"\",%progbits\n");
    return workspace.build("program",
                           Words{"gcc", "-O2", "-g", "-w", "-pthread", "-Wl,--build-id", "extra.s",
                                 program_file(source), program_file("cases.c")} +
                               flags);
  }

  /// With code that the linker has folded, and nothing but an index to tell of it.
  std::string build_stripped() const {
    const Words flags = {"-fno-ipa-icf", "-ffunction-sections", "-fno-exceptions"};
    const std::string unit = workspace.build(
        "unit.o",
        Words{"g++", "-O2", "-g", "-w", "-c", "-DOTHER_UNIT", program_file("folded.cpp")} + flags);
    const std::string program =
        build("folded.cpp", flags + Words{unit, "-fuse-ld=lld", "-Wl,--icf=all"});
    EXPECT_EQ(unspool({"index", program}).status, 0);
    output_of({"strip", program});
    return program;
  }

  static std::string crash(const std::string& program, const Words& options = {}) {
    return unspool(Words{"run"} + options + Words{"--", program}).err;
  }

  /// A unit of this size that has no code.
  static std::string filler_unit(size_t size) {
    return R"(
      .section .debug_abbrev,"",%progbits
      .Labbreviations: .byte 1, 0x11, 0, 0x03, 0x08, 0, 0, 0
      .section .debug_info,"",%progbits
      .long .Lend - . - 4; .short 4; .long .Labbreviations; .byte 8, 1; .string "filler"
      .zero )" +
           std::to_string(size) + "\n.Lend:";
  }

  Workspace workspace;
};

TEST_F(IndexedProgram, ThatIsStrippedHasLinesAndInlinedCallsInEveryReport) {
  REQUIRE_TOOL("ld.lld");
  for (const auto& [source, report] : reports_of(workspace, {build_stripped()})) {
    SCOPED_TRACE(source);
    EXPECT_THAT(report, ContainsRegex(" in stop_here at [^ ]*cases.c:[0-9]+\n"));
    EXPECT_THAT(report, Not(HasSubstr("warning")));
    Texts found = cases_in(report);
    EXPECT_THAT(found["constructor"], AllOf(StartsWith("Cart::Cart"), Not(HasSubstr("shared"))));
    // Without call sites, nothing tells which of two folded functions was called.
    for (const char* name : {"host_price", "host_count"}) {
      EXPECT_THAT(found[name], MatchesRegex("inlined_[a-z]+ .inlined.*, host_[a-z]+ .code shared "
                                            "with host_[a-z]+.*"));
    }
  }
}

TEST_F(IndexedProgram, SaysInEveryReportThatItsIndexIsOfAnotherBuild) {
  const std::string program = build("jumps.c", {"-O1"});
  EXPECT_EQ(unspool({"index", program}).status, 0);
  build("jumps.c", {"-s"});
  const std::string warning = program + ": the index has another build ID and is not used";
  for (const auto& [source, report] : reports_of(workspace, {program})) {
    EXPECT_THAT(report, HasSubstr("warning: " + warning)) << source;
    EXPECT_THAT(report, Not(HasSubstr("stop_here"))) << source;
  }
  const std::string saved = std::filesystem::directory_iterator(workspace.path("saved"))->path();
  EXPECT_THAT(unspool({"symbolize", "--json", saved}).out, HasSubstr('"' + warning + '"'));
}

TEST_F(IndexedProgram, KeepsItsTailCallsUnlessItsDwarfIsSlowToExpand) {
  const Words flags = {"-Wl,--compress-debug-sections=zlib"};
  const std::string program = build("jumps.c", flags);
  const Texts whole = cases_in(crash(program));
  ASSERT_THAT(whole, Contains(Pair(_, HasSubstr("[tail call]"))));
  EXPECT_EQ(unspool({"index", program}).status, 0);
  EXPECT_EQ(cases_in(crash(program)), whole);

  build("jumps.c", flags, filler_unit(size_t{33} << 20));
  // Of such a section, the handler expands only parts.
  std::filesystem::remove(program + ".gsym");
  EXPECT_EQ(cases_in(crash(program)), whole);

  EXPECT_EQ(unspool({"index", program}).status, 0);
  const std::string quick = crash(program);
  EXPECT_THAT(quick, HasSubstr("warning: " + program + ": named from its index"));
  EXPECT_THAT(quick, ContainsRegex(" in stop_here at [^ ]*cases.c:[0-9]+\n"));
  EXPECT_THAT(cases_in(quick), Each(Pair(_, Not(HasSubstr("[tail call]")))));
  EXPECT_EQ(cases_in(crash(program, {"--values", "locals"})), whole);
}

TEST(CompressedProgram, HasItsValuesInACrashReportWhateverTheSizeOfItsLocationLists) {
  const Workspace workspace;
  write_file(workspace.path("price.c"), R"(
    __attribute__((noipa)) void fail(int* nowhere) { *nowhere = 1; }
    __attribute__((noipa)) int price(int count) { return fail(0), count + 1; }
    int main(int words, char** list) { return price(4710 + words) + !list; })");
  for (const auto& [version, section] :
       {std::pair<std::string, std::string>{"-gdwarf-4", "loc"}, {"-gdwarf-5", "loclists"}}) {
    // The handler expands the smaller section whole, and only parts of the larger.
    for (const std::string size : {"3 << 20", "9 << 20"}) {
      write_file(workspace.path("filler.s"),
                 ".section .debug_" + section + "\n.zero " + size + "\n.section .note.GNU-stack\n");
      const std::string program = workspace.build(
          "price",
          {"gcc", "-O2", version, "-Wl,--compress-debug-sections=zlib", "filler.s", "price.c"});
      EXPECT_THAT(unspool({"run", "--", program}).err, ContainsRegex("count ?= ?4711"))
          << section << " of " << size;
    }
  }
}

}  // namespace
}  // namespace unspool::testing
