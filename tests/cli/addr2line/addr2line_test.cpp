#include <random>
#include <sstream>

#include "symbolize/samples.hpp"

namespace unspool::testing {
namespace {

using ::testing::AllOf;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::StartsWith;

std::string hex(uint64_t value) { return (std::ostringstream() << std::hex << value).str(); }

class Addr2line : public ::testing::Test {
 protected:
  void build(const std::string& script = "g++ -O2 -gdwarf-4 $SHOP -o shop") {
    shell(workspace, script);
    symbols = symbols_of(workspace.path("shop"));
  }

  Outcome ours(Lines arguments, const std::string& input = "") const {
    arguments.insert(arguments.begin(), {staged_path("bin/unspool"), "addr2line"});
    return run(arguments, {.input = input, .directory = workspace.root()});
  }

  void expect_as_gnu(Lines arguments, const std::string& input) const {
    SCOPED_TRACE(::testing::PrintToString(arguments));
    const Outcome outcome = ours(arguments, input);
    arguments.insert(arguments.begin(), "addr2line");
    EXPECT_EQ(outcome.out, output_of(arguments, {.input = input, .directory = workspace.root()}));
    EXPECT_EQ(outcome.err, "");
    EXPECT_EQ(outcome.status, 0);
  }

  std::string lines_for(const Lines& names) const {
    std::string input;
    for (const std::string& name : names) input += hex(symbols.at(name)) + "\n";
    return input;
  }

  Workspace workspace;
  std::map<std::string, uint64_t> symbols;
  const std::string nested = place_of("shop.hpp", "tax") + "\n";
};

TEST_F(Addr2line, PrintsWhatGnuDoesForEveryCombinationOfFlags) {
  build();
  const std::string input =
      lines_for({"probe_nested", "probe_second_unit", "main", "_start", "frame_dummy"}) +
      "0\nffffffffffff\n,\n\n";
  const std::string letters = "afiCps";
  for (unsigned chosen = 0; chosen < 1U << letters.size(); ++chosen) {
    std::string flags = "-";
    for (size_t index = 0; index < letters.size(); ++index) {
      if ((chosen >> index & 1) != 0) flags += letters[index];
    }
    expect_as_gnu({flags + "e", "shop"}, input);
  }
  expect_as_gnu({"--addresses", "--functions", "--inlines", "--demangle=auto", "--pretty-print",
                 "--basenames", "--no-recurse-limit", "--exe=shop"},
                input);
  expect_as_gnu({"--addr", "--func", "--in", "--dem=auto", "--recursion-limit", "--ex=shop"},
                input);
  EXPECT_EQ(ours({"--de", "-e", "shop"}).status, 2) << "--demangle or --debug-dir";
  EXPECT_THAT(ours({"-V"}).out, StartsWith("addr2line (unspool)"));
  EXPECT_THAT(ours({"-H"}).out, HasSubstr("--inlines"));
  expect_as_gnu({hex(symbols.at("main")), "-eshop", "0x0", "-af", "main+4", "main+0x10"}, "");
  expect_as_gnu({"-e", "shop", "-afj", ".text"}, "0\n10\nffffff\n");
}

TEST_F(Addr2line, TreatsObjectsAndElf32AsGnuDoes) {
  build("g++ -O2 -gdwarf-4 -ffunction-sections -c $P/shop.cpp -o shop");
  expect_as_gnu({"-afie", "shop"}, "1\n2\nfffff\n");
  expect_as_gnu({"-afie", "shop", "--section=.text._ZN4shop4Cart3addEi"}, "0\n2\nfffff\n");
  EXPECT_THAT(ours({"-ase", "shop", "probe_nested"}).out,
              AllOf(StartsWith("0x00000000000000"), EndsWith(nested)));

  build("clang++ -O2 -gdwarf-4 --target=i386-linux-gnu -c $SHOP; ld.lld -e main *.o -o shop");
  EXPECT_EQ(ours({"-ase", "shop", "probe_nested"}).out.substr(10), "\n" + nested);
}

TEST_F(Addr2line, ReadsAddressesAsPeopleTypeThem) {
  build();
  const uint64_t address = symbols.at("probe_nested");
  std::string upper = hex(address);
  std::ranges::transform(upper, upper.begin(), ::toupper);
  const std::string offset = hex(address - symbols.at("_ZN4shop4Cart3addEi"));
  const Lines spellings = {hex(address),
                           "0X" + upper,
                           " \t0x000" + hex(address) + "  \r",
                           hex(address) + ":\tnop",
                           "+0x" + hex(address),
                           "probe_nested",
                           "_ZN4shop4Cart3addEi+0x" + offset,
                           "shop::Cart::add(int) + 0x" + offset,
                           "shop::Cart::add+0x" + offset + "/0x40"};
  for (const std::string& spelling : spellings) {
    EXPECT_EQ(ours({"-se", "shop"}, spelling).out, nested) << spelling;
  }
  const Outcome unknown = ours({"-e", "shop", "no_such\x1b+4", "12345678901234567890"});
  EXPECT_EQ(unknown.out, "??:0\n??:0\n");
  EXPECT_THAT(unknown.err, HasSubstr("neither an address nor a symbol: no_such\\x1b+4"));
}

TEST_F(Addr2line, AnswersEachLineOfAPipeAtOnceUnderItsOldName) {
  build();
  // Each question waits for the last answer, as perf's do.
  const std::string script = "ln -s " + staged_path("bin/unspool") + R"sh( addr2line
    mkfifo questions answers; ./addr2line -s -e shop <questions >answers &
    exec 3>questions 4<answers
    for question in probe_nested , probe_nested; do
      echo "$question" >&3; read -r answer <&4; echo "$answer"
    done)sh";
  EXPECT_EQ(shell(workspace, script), nested + "??:0\n" + nested);
}

TEST_F(Addr2line, OutlivesAFileThatIsEmptiedBetweenQuestions) {
  // The comma is answered without a look at the file's tables.
  const std::string script = "mkfifo questions answers\n" + staged_path("bin/unspool") +
                             R"sh( addr2line -s -e shop <questions >answers &
    exec 3>questions 4<answers
    echo , >&3; read -r answer <&4
    : > shop; printf 'main\n10\n' >&3; exec 3>&-
    cat <&4; wait $!; rm questions answers)sh";
  for (const std::string inputs : {"$SHOP", "-c $P/shop.cpp"}) {
    build("g++ -g " + inputs + " -o shop");
    EXPECT_EQ(shell(workspace, script), "??:0\n??:0\n") << inputs;
  }
}

TEST_F(Addr2line, GivesScopesToFunctionsThatGccRecordsWithoutThem) {
  const auto functions = [&](const std::string& flags, const std::string& symbol) {
    const Lines lines = lines_of(ours({flags, "shop", symbol}).out);
    Lines names;
    for (size_t index = 0; index < lines.size(); index += 2) names.push_back(lines[index]);
    return names;
  };
  for (const std::string form :
       {"", "-gdwarf-4", "-flto", "-gsplit-dwarf", "; cp shop twin; dwz -m common shop twin"}) {
    SCOPED_TRACE(form);
    build("g++ -O2 -g $P/internal.cpp -o shop " + form);
    EXPECT_EQ(functions("-fiCe", "probe_internal"),
              (Lines{"plain", "shop::weigh", "shop::(anonymous namespace)::Box::Lid::close",
                     "shop::Cart::add::{lambda}::operator()", "shop::Cart::add(int)"}));
  }
  EXPECT_THAT(functions("-fie", "probe_internal"), ::testing::Contains("weigh"));

  // A dot here starts no suffix.
  build(R"(echo 'extern "C" int getpid(); static int id = getpid();' > start.cpp
           g++ -g $SHOP start.cpp -o shop)");
  EXPECT_EQ(functions("-fe", "_GLOBAL__sub_I_start.cpp"), Lines{"_GLOBAL__sub_I_start.cpp"});
}

TEST_F(Addr2line, KeepsTheOrderOfABatch) {
  build();
  const Lines names = {"probe_nested", "probe_local", "probe_internal", "probe_second_unit"};
  std::map<std::string, std::string> single;
  for (const std::string& name : names) single[name] = ours({"-afiCe", "shop", name}).out;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): to be repeatable.
  Lines batch(20000);
  std::string expected;
  for (std::string& name : batch) expected += single[name = names[random() % names.size()]];
  EXPECT_TRUE(ours({"-afiCe", "shop"}, lines_for(batch)).out == expected);
}

TEST_F(Addr2line, PrintsJsonAndKeepsOddNamesAsText) {
  build(R"(printf '#line 7 "a\\"\\033\\n.c"\nint main(void) { return 0; }' > odd.c
           clang -g odd.c -o shop)");
  EXPECT_EQ(
      ours({"--json", "-se", "shop", "main", "0"}).out,
      R"({"address":"0x)" + hex(symbols.at("main")) +
          R"(","frames":[{"function":"main","linkage_name":"main","file":"a\"\u001b\u000a.c",)"
          R"("line":7,"column":null,"discriminator":null,"problem":null,"inlined":false}]})"
          "\n"
          R"({"address":"0x0","frames":[{"function":null,"linkage_name":null,"file":null,)"
          R"("line":null,"column":null,"discriminator":null,)"
          R"("problem":"no symbol covers this address","inlined":false}]})"
          "\n");
  EXPECT_EQ(ours({"-se", "shop", "main"}).out, "a\"\\x1b\\x0a.c:7\n");
}

TEST_F(Addr2line, FindsDebugFilesUnderAnyName) {
  build();
  shell(workspace, "mkdir -p debug/deep; mv shop debug/deep/any; strip debug/deep/any -o shop");
  const std::string input = lines_for({"probe_nested"});
  EXPECT_EQ(ours({"-se", "shop"}, input).out, "??:0\n");
  EXPECT_EQ(ours({"-se", "shop", "--debug-dir", "debug"}, input).out, nested);
}

TEST_F(Addr2line, WarnsOnceOfARefusedDebugFile) {
  build();
  shell(workspace, R"(
    cp shop shop.debug; objcopy -S --add-gnu-debuglink=shop.debug shop; g++ -g $SHOP -o shop.debug)");
  const Outcome outcome = ours({"-e", "shop"}, lines_for({"main", "probe_nested"}));
  EXPECT_EQ(outcome.out, "??:0\n??:0\n");
  EXPECT_EQ(outcome.err, "unspool: warning: " + workspace.path("shop.debug") +
                             ": the debug file has another build ID and is not used\n");
}

TEST_F(Addr2line, NamesTheFileAndTheCauseOfAFailure) {
  build();
  shell(workspace, "echo text > text; : > empty; head -c 3000 shop > short; mkfifo fifo");
  const std::pair<Lines, std::string> failures[] = {
      {{}, "a.out: no such file or directory"},
      {{"-e", "text"}, "text: not an ELF file"},
      {{"-e", "empty"}, "empty: not an ELF file"},
      {{"-e", "short"}, "short: truncated: the section headers are cut off"},
      {{"-e", "."}, ".: is a directory"},
      {{"-e", "fifo"}, "fifo: not a regular file"},
      {{"-e", "shop", "-j", ".none"}, "shop: cannot find section .none"},
      {{"-e", "shop", "--debug-dir", "text"}, "text: not a directory"},
  };
  for (const auto& [arguments, message] : failures) {
    const Outcome outcome = ours(arguments, "0\n");
    EXPECT_EQ(outcome.err, "unspool: " + message + "\n");
    EXPECT_EQ(outcome.status, 1);
  }
  EXPECT_THAT(ours({"-e", "shop"}, std::string(2 << 20, '1')).err, HasSubstr("over 1 MiB"));
}

TEST_F(Addr2line, NamesAFileThatIsCutShortInTheMiddleOfABatch) {
  build();
  write_file(workspace.path("addresses"), lines_for(Lines(20000, "main")));
  // The answers overfill the pipe, so most are still to be written when the file goes.
  const Outcome outcome =
      run({"bash", "-o", "pipefail", "-c",
           R"("$0" addr2line -f -e shop < addresses | { head -c 1; : > shop; cat; })",
           staged_path("bin/unspool")},
          {.directory = workspace.root()});
  EXPECT_THAT(outcome.err, HasSubstr("/shop: the file was cut short"));
  EXPECT_EQ(outcome.status, 1);
}

}  // namespace
}  // namespace unspool::testing
