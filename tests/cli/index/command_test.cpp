// Writing an index, and how the commands find it.

#include <sstream>

#include "support/toolchain.hpp"
#include "symbolize/samples.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;

class Index : public Test {
 protected:
  Index() {
    sh("g++ -O2 -g $SHOP -Wl,--build-id=0xabcdef0123 -o full; strip full -o shop; mkdir debug");
  }

  std::string sh(const std::string& script) const { return shell(workspace, script); }

  Outcome unspool(const Words& arguments) const {
    return run(Words{staged_path("bin/unspool")} + arguments, {.directory = workspace.root()});
  }

  Outcome ask(const std::string& file, const Words& options = {}) const {
    std::ostringstream address;
    address << std::hex << symbols_of(workspace.path("full")).at("probe_nested");
    return unspool(Words{"addr2line", "-fiCse", file, address.str()} + options);
  }

  static Matcher<Outcome> fails_with(const std::string& message) {
    return AllOf(Field(&Outcome::status, 1), Field(&Outcome::err, HasSubstr(message)));
  }

  Workspace workspace;
  const Matcher<Outcome> has_lines = AllOf(
      Field(&Outcome::out, "int shop::tax<int>(int)\n" + place_of("shop.hpp", "tax") +
                               "\nshop::gross(int)\n" + place_of("shop.cpp", "gross") +
                               "\nshop::Cart::add(int)\n" + place_of("shop.cpp", "add") + "\n"),
      Field(&Outcome::err, ""));
  const Matcher<Outcome> has_nothing = Field(&Outcome::out, "??\n??:0\n");
};

TEST_F(Index, AnswersByItselfAlsoToNames) {
  EXPECT_THAT(
      unspool({"index", "full", "-o", "any name"}),
      AllOf(Field(&Outcome::status, 0), Field(&Outcome::out, ""), Field(&Outcome::err, "")));
  EXPECT_THAT(ask("any name"), has_lines);
  EXPECT_EQ(sh("$UNSPOOL addr2line -afie 'any name' shop::Cart::add+1 main"),
            sh("$UNSPOOL addr2line -afie full shop::Cart::add+1 main | sed 's/ (disc.*//'"));
}

TEST_F(Index, IsFoundInEachPlace) {
  EXPECT_THAT(ask("shop"), has_nothing);
  sh("$UNSPOOL index full -o shop.gsym; mkdir other; ln -s ../shop other/link");
  EXPECT_THAT(ask("shop"), has_lines);
  EXPECT_THAT(ask("other/link"), has_lines);
  EXPECT_THAT(ask("shop", {"--no-index"}), has_nothing);

  sh("objcopy --add-section .gsym=shop.gsym shop embedded; strip embedded");
  EXPECT_THAT(ask("embedded"), has_lines);

  sh("mkdir -p debug/.build-id/ab; mv shop.gsym debug/.build-id/ab/cdef0123.gsym");
  Namer library({workspace.path("debug")});
  EXPECT_EQ(library.probes(workspace.path("shop"), workspace.path("full")), shop_answers());

  sh("mkdir debug/v1; mv debug/.build-id/ab/cdef0123.gsym debug/v1/release.gsym");
  EXPECT_THAT(ask("shop", {"--debug-dir", "debug"}), has_lines);
}

TEST_F(Index, OfAnotherBuildIsNeverUsed) {
  sh("g++ -O2 -g $SHOP -Wl,--build-id=0xabcdef0124 -o other; $UNSPOOL index other -o shop.gsym\n"
     "objcopy --add-section .gsym=shop.gsym shop embedded; cp shop.gsym full.gsym");
  const auto is_refused = Field(&Outcome::err, HasSubstr("the index has another build ID"));
  EXPECT_THAT(ask("shop"), AllOf(has_nothing, is_refused));
  EXPECT_THAT(ask("embedded"), AllOf(has_nothing, is_refused));
  EXPECT_THAT(ask("full"), AllOf(Field(&Outcome::out, HasSubstr("shop.hpp:")), is_refused));
  sh("$UNSPOOL index full -o debug/right.gsym");
  EXPECT_THAT(ask("shop", {"--debug-dir", "debug"}).out, HasSubstr("shop.hpp:"));
}

TEST_F(Index, WithoutABuildIdIsTrustedOnlyInItsSection) {
  sh("g++ -O2 -g $SHOP -Wl,--build-id=none -o full; strip full -o shop");
  EXPECT_THAT(unspool({"index", "full", "-o", "shop.gsym"}).err, HasSubstr("no build ID"));
  EXPECT_THAT(ask("shop"), AllOf(has_nothing, Field(&Outcome::err, HasSubstr("no build ID"))));
  sh("objcopy --add-section .gsym=shop.gsym shop");
  EXPECT_THAT(ask("shop"), has_lines);
}

TEST_F(Index, GivesWayToDwarfForColumns) {
  sh("$UNSPOOL index full; cp full.gsym shop.gsym");
  EXPECT_THAT(ask("full", {"--json"}).out, ContainsRegex("\"column\":[1-9]"));
  EXPECT_THAT(ask("shop", {"--json"}).out, ContainsRegex("\"line\":[0-9]+,\"column\":null"));
}

TEST_F(Index, AnswersWhereSplitDwarfIsLost) {
  sh("g++ -O2 -g -gsplit-dwarf -Wl,--build-id $SHOP -o full; $UNSPOOL index full; rm *.dwo");
  EXPECT_THAT(ask("full", {"--json"}).out, HasSubstr("shop::gross(int)"));
}

TEST_F(Index, MadeWhileAFileWasMissingHidesNoDwarfAndReplacesNoWholeIndex) {
  for (const auto& [build, lost] :
       {std::pair<std::string, std::string>{" -gsplit-dwarf", "full-shop.dwo"},
        {"; cp full twin; dwz -r -m common full twin", "common"}}) {
    sh("g++ -O2 -g -Wl,--build-id $SHOP -o full" + build + "\n$UNSPOOL index full -o whole; mv " +
       lost + " away");
    EXPECT_THAT(unspool({"index", "full"}).err, HasSubstr("missing"));
    EXPECT_THAT(unspool({"index", "full", "-o", "whole"}), fails_with("whole: it is kept"));
    EXPECT_THAT(ask("full.gsym"), Not(has_lines));
    sh("mv away " + lost);
    EXPECT_THAT(ask("full"), has_lines);
  }
}

TEST_F(Index, OfSymbolsAloneNeitherHidesNorReplacesOneWithLines) {
  sh("strip -g full -o symbols; $UNSPOOL index symbols -o shop.gsym\n"
     "$UNSPOOL index full -o debug/m.gsym; cp shop.gsym debug/a.gsym; cp shop.gsym debug/z.gsym");
  EXPECT_THAT(unspool({"index", "symbols", "-o", "debug/m.gsym"}), fails_with("it is kept"));
  EXPECT_THAT(ask("shop", {"--debug-dir", "debug"}), has_lines);
}

TEST_F(Index, OfSymbolsAloneNamesFunctionsAndHidesNoDwarf) {
  sh("strip -g full -o symbols");
  EXPECT_THAT(unspool({"index", "symbols", "-o", "shop.gsym"}).err, HasSubstr("has no lines"));
  EXPECT_THAT(ask("shop").out, StartsWith("shop::Cart::add(int)\n"));
  sh("cp shop.gsym full.gsym");
  EXPECT_THAT(ask("full"), has_lines);

  sh("gcc -shared -nostdlib -Wl,--build-id $P/labels.s -o labels; $UNSPOOL index labels -o index");
  Namer namer;
  expect_same_calls(namer.open(workspace.path("labels")), namer.open(workspace.path("index")));
}

TEST_F(Index, OfDebiansLibcIsTheSameOnAnyNumberOfCoresAndAgreesWithItsDwarf) {
  const std::string libc = lines_of(sh("gcc -print-file-name=libc.so.6")).at(0);
  sh("$UNSPOOL index " + libc + " -o first; core=$(taskset -cp $$ | sed 's/.*[ ,-]//')\n" +
     "taskset -c $core $UNSPOOL index " + libc + " -o second; cmp first second");
  sh("seq 0 13 1800000 | xargs printf '%x\\n' > addresses");
  const auto answers = [&](const std::string& file) {
    return lines_of(sh("$UNSPOOL addr2line -afie " + file + " < addresses | sed 's/ (disc.*//'"));
  };
  const Lines indexed = answers("first");
  Lines expected = answers(libc);
  ASSERT_EQ(indexed.size(), expected.size());
  EXPECT_GT(
      std::ranges::count_if(indexed, [](auto& line) { return Value(line, HasSubstr(".c:")); }),
      50000);
  // An index has only code, so it lacks the names of variables.
  for (size_t number = 0; number < indexed.size(); ++number) {
    if (indexed[number] == "??" && expected[number + 1].ends_with(":?")) {
      ++number;
    } else {
      ASSERT_EQ(indexed[number], expected[number]) << "line " << number;
    }
  }
}

TEST_F(Index, ReplacesItsOutputOnlyWhenItIsWhole) {
  sh("echo old > out");
  const std::string before = sh("ls -A");
  EXPECT_THAT(run({"prlimit", "--fsize=300", staged_path("bin/unspool"), "index", "full", "-oout"},
                  {.directory = workspace.root()}),
              fails_with("out: cannot write the new file"));
  EXPECT_THAT(unspool({"index", "missing", "-o", "out"}), fails_with("missing: "));
  EXPECT_EQ(sh("cat out; ls -A"), "old\n" + before);
  // A reader that has the old one open keeps it.
  EXPECT_EQ(sh("exec 3< out; $UNSPOOL index full -o out; cat <&3; head -c 4 out"), "old\nMYSG");
}

TEST_F(Index, SaysWhatItCannotDo) {
  sh("$UNSPOOL index full; g++ -g -c $P/shop.cpp; echo text > text; ln -s full link");
  EXPECT_THAT(unspool({"index", "full", "-o", "link"}), fails_with("would replace the file"));
  EXPECT_THAT(unspool({"index", "full", "-o", "shop"}), fails_with("ELF file is not replaced"));
  EXPECT_THAT(unspool({"index", "full", "-o", "debug"}), fails_with("debug: not a regular file"));
  EXPECT_THAT(unspool({"index", "full", "-o", "no/where"}), fails_with("no/where: cannot create"));
  EXPECT_THAT(unspool({"index", "full.gsym"}), fails_with("an index already"));
  EXPECT_THAT(unspool({"index", "shop.o"}), fails_with("not linked"));
  EXPECT_THAT(unspool({"index", "shop"}), fails_with("neither debug information nor symbols"));
  EXPECT_THAT(unspool({"index", "text"}), fails_with("not an ELF file"));
}

TEST_F(Index, ThatCannotBeReadIsRefusedWithTheCause) {
  sh("$UNSPOOL index full -o whole");
  const std::string whole = read_file(workspace.path("whole"));
  for (const auto& [bytes, cause] : {std::pair{std::string(whole).replace(4, 1, "\2"), "version"},
                                     {std::string(whole).replace(0, 4, "GSYM"), "byte order"},
                                     {whole.substr(0, whole.size() - 20), "cut short"}}) {
    write_file(workspace.path("shop.gsym"), bytes);
    EXPECT_THAT(ask("shop.gsym"), fails_with(cause));
    EXPECT_THAT(ask("shop"), AllOf(has_nothing, Field(&Outcome::err, HasSubstr(cause))));
  }
}

TEST_F(Index, ShowsProgressOnATerminalAndLeavesNoneOfIt) {
  const std::string shown = sh("script -qec \"$UNSPOOL index full\" /dev/null");
  EXPECT_THAT(shown, AllOf(HasSubstr("reading debug information"), Not(HasSubstr("\n"))));
}

}  // namespace
}  // namespace unspool::testing
