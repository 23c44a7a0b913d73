#include <csignal>

#include "crash/subjects.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;

namespace fs = std::filesystem;

class Saved : public Test {
 protected:
  Outcome crash_and_save(const std::string& kind, const std::string& binary = "",
                         const Words& environment = {}) const {
    return run({unspool_command(), "run", "--report-dir", "new/reports", "--",
                binary.empty() ? program("crashes.cpp") : binary, kind},
               {environment, "", workspace.root()});
  }

  Words files() const {
    Words found;
    for (const auto& entry : fs::directory_iterator(folder)) found.push_back(entry.path());
    return found;
  }

  static Outcome symbolize(const Words& arguments, const std::string& input = "") {
    return run(Words{unspool_command(), "symbolize"} + arguments, {.input = input});
  }

  Workspace workspace;
  const std::string folder = workspace.path("new/reports");
};

TEST_F(Saved, SymbolizingGivesTheReportThatWasPrinted) {
  for (const char* kind : {"threads", "uncaught", "worker_overflow", "deep_overflow", "chdir"}) {
    fs::remove_all(folder);
    const Outcome outcome = crash_and_save(kind, "", {"UNSPOOL_VALUES=none"});
    ASSERT_THAT(files(), ElementsAre(MatchesRegex(".*/crash-crashes-[0-9]+-[0-9]+\\.json")));
    const std::string file = files()[0];
    EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
    EXPECT_LT(fs::file_size(file), 20000U);
    EXPECT_THAT(read_file(file), Not(HasSubstr("\"function\"")));
    const std::string later = symbolize({file}).out;
    EXPECT_THAT(later, StartsWith("crashes (pid "));
    EXPECT_THAT(outcome.err, EndsWith(later + "\nReport saved as " + file + "\n"));
    EXPECT_EQ(symbolize({}, symbolize({"--json", file}).out).out, later);
  }
}

TEST_F(Saved, WithItsStacksItGivesTheValuesThatWerePrinted) {
  for (const char* kind : {"threads", "uncaught", "worker_overflow", "deep_overflow"}) {
    fs::remove_all(folder);
    const Outcome outcome = crash_and_save(kind, "", {"UNSPOOL_SAVE_STACKS=1"});
    const std::string file = files().at(0);
    EXPECT_THAT(outcome.err, EndsWith(symbolize({file}).out + "\nReport saved as " + file + "\n"));
  }
}

TEST_F(Saved, KeepsTheNamesOfTheVdsoWhichHasNoFile) {
  const Outcome outcome = crash_and_save("vdso");
  const std::string later = symbolize({files().at(0)}).out;
  EXPECT_THAT(later, ContainsRegex("#0 [^\n]* in [_a-z]*clock_getres \\(linux-vdso")) << outcome;
  EXPECT_EQ(symbolize({}, symbolize({"--json", files()[0]}).out).out, later);

  std::string of_another_build = read_file(files()[0]);
  const size_t build_id =
      of_another_build.rfind("\"build_id\"", of_another_build.find("\"image\""));
  char& digit = of_another_build.at(of_another_build.find('"', build_id + 10) + 1);
  digit = digit == '0' ? '1' : '0';
  EXPECT_THAT(symbolize({}, of_another_build).out, ContainsRegex("#0 +0x[0-9a-f]+ in \\?\\? "));
}

TEST_F(Saved, AStrippedProgramIsNamedFromItsDebugFileAlone) {
  const std::string binary = workspace.path("shop");
  fs::create_directories(workspace.path("symbols/a/b"));
  output_of(
      {"objcopy", "--only-keep-debug", program("crashes.cpp"), workspace.path("symbols/a/b/x")});
  output_of({"strip", "-o", binary, program("crashes.cpp")});
  const Outcome outcome = crash_and_save("write", binary);
  EXPECT_THAT(outcome.err, HasSubstr("in ?? (" + binary + "+0x"));
  fs::remove(binary);

  const std::string place = place_of("crashes.cpp", "the faulting store");
  const Words debug_folder = {"--debug-dir", workspace.path("symbols")};
  EXPECT_THAT(symbolize(files()).out, AllOf(HasSubstr("crashed"), Not(HasSubstr(place))));
  EXPECT_THAT(symbolize(debug_folder + files()).out, HasSubstr(place + " [inlined]"));
  // So is the text that it left in a log.
  const std::string filtered = symbolize(debug_folder, outcome.err).out;
  EXPECT_THAT(filtered, HasSubstr(place + ", inlined in shop::add("));
  EXPECT_THAT(filtered, HasSubstr("=> main at " + place_of("crashes.cpp", "call(kinds.at(")));
}

TEST_F(Saved, AFolderThatCannotBeWrittenIsExplained) {
  write_file(workspace.path("new"), "a file");
  const Outcome outcome = crash_and_save("write");
  EXPECT_EQ(outcome.signal, SIGSEGV);
  EXPECT_THAT(functions_in(outcome.err), Contains("main"));
  EXPECT_THAT(outcome.err, EndsWith("Report not saved in " + folder + ": not a directory\n"));
}

TEST_F(Saved, AWriteThatFailsHalfwayLeavesNoFile) {
  // Through a pipe, to which the limit on the size of files does not apply.
  const Outcome outcome = run({"bash", "-o", "pipefail", "-c",
                               "\"$0\" run --report-dir \"$1\" \"$2\" full_disk 2>&1 | cat",
                               unspool_command(), folder, program("crashes.cpp")});
  EXPECT_EQ(outcome.status, 139);
  EXPECT_THAT(functions_in(outcome.out), Contains("main"));
  EXPECT_THAT(outcome.out, EndsWith("Report not saved in " + folder + ": file too large\n"));
  EXPECT_THAT(files(), IsEmpty());
}

TEST_F(Saved, TheSampleOfVersionOneIsStillRead) {
  const std::string sample = source_path("tests/crash/samples/version-1.json");
  const std::string expected = read_file(source_path("tests/crash/samples/version-1.txt"));
  EXPECT_EQ(symbolize({sample}).out, expected);
  const std::string text = read_file(sample);
  EXPECT_EQ(symbolize({}, "\xef\xbb\xbf\r\n" + text + text).out, expected + "\n" + expected);
  EXPECT_THAT(symbolize({}, "```json\n" + text).err, HasSubstr("no other text before it"));
}

TEST_F(Saved, TheSampleWithPythonAndGeneratedCodeIsStillRead) {
  EXPECT_EQ(output_of({unspool_command(), "symbolize",
                       source_path("tests/crash/samples/version-1-python.json")}),
            R"(python3 (pid 7): 1 thread

Thread 7, holds the GIL
  #0  0x1010 in trace_1 ([jit]+0x1010) [interrupted here; generated at run time]
  #1  0x2010 in handle at shop.py:4 [Python]
  #2  0x2010 in <module> at shop.py [Python]
  #3  0x2010 in ?? [not in any module]
      stopped: no unwind information
      further out, among native frames that were not found:
  #4  in \x1b[2J at main.py:9 [Python]
)");
}

TEST_F(Saved, TheSampleWithWaitsAndAStackIsStillRead) {
  const std::string sample = read_file(source_path("tests/crash/samples/version-1-waits.json"));
  EXPECT_EQ(symbolize({}, sample).out, R"(shop (pid 7): 3 threads
deadlock: thread 7 waits to join thread 8, which waits for mutex 0x7040, held by 7

Thread 7, waits to join thread 8
  #0  0x1010 in ?? [not in any module]
  #1  0x2010 in ?? [not in any module]

Thread 8, waits for mutex 0x7040, held by 7
  #0  0x1020 in ?? [not in any module]

Thread 9, in read on descriptor 5 (/srv/\x1b[2J)
  #0  0x1030 in ?? [not in any module]
)");
  const size_t start = sample.find("\"stack\":");
  const std::string stack = sample.substr(start, sample.find("]}}") - start);
  EXPECT_THAT(symbolize({"--json"}, sample).out, HasSubstr(stack));
  std::string damaged = sample;
  damaged[sample.find("102000")] = 'z';
  EXPECT_THAT(symbolize({}, damaged).err,
              HasSubstr("threads[0].stack.memory[0].bytes must be pairs of hexadecimal digits"));
}

TEST_F(Saved, ADamagedFileIsNamedAndTheOthersAreStillRead) {
  const std::string sample = source_path("tests/crash/samples/version-1.json");
  write_file(workspace.path("cut.json"), read_file(sample).substr(0, 300));
  const Outcome outcome = symbolize({workspace.path("cut.json"), workspace.path("absent"), sample});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("cut.json: the report is truncated"));
  EXPECT_THAT(outcome.err, HasSubstr("absent: no such file"));
  EXPECT_THAT(outcome.out, HasSubstr("crashed"));
}

}  // namespace
}  // namespace unspool::testing
