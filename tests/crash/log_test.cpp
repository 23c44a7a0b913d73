#include <fcntl.h>
#include <sys/stat.h>

#include <nlohmann/json.hpp>
#include <regex>

#include "crash/subjects.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;

class Log : public Test {
 protected:
  std::string build(const std::string& name, const Words& flags) const {
    return workspace.build(name, Words{"gcc", "-O2", "-g", program_source("logging.c")} + flags);
  }

  static Outcome filter(const std::string& log, const Words& arguments = {}) {
    return run(Words{unspool_command(), "symbolize"} + arguments, {.input = log});
  }

  /// What is added to each of the three frames that logging.c prints.
  const Words additions = {" => log_stack at " + place_of("logging.c", "= backtrace("),
                           " => check at " + place_of("logging.c", "  log_stack();") +
                               ", inlined in exported at " + place_of("logging.c", "{ check(); }"),
                           " => main at " + place_of("logging.c", "  exported();")};

  void expect_named(const std::string& log, const std::string& before, const std::string& after,
                    const Words& arguments = {}) const {
    std::string input;
    std::string expected;
    size_t index = 0;
    for (const std::string& frame : lines_of(log)) {
      input += before + frame + after;
      expected += before + frame + additions[index++ % 3] + after;
    }
    EXPECT_EQ(index, 6U);
    EXPECT_EQ(filter(input, arguments).out, expected);
    EXPECT_EQ(filter(expected, arguments).out, expected);
  }

  Workspace workspace;
};

TEST_F(Log, BothOfGlibcsFormatsAreNamed) {
  for (const Words& flags : {Words{}, Words{"-no-pie"}, Words{"-rdynamic"}}) {
    expect_named(output_of({build("logging", flags)}), "", "\n");
  }
}

TEST_F(Log, FramesAreFoundWhateverSurroundsThem) {
  const std::string log = output_of({build("my program (new)", {"-rdynamic"})});
  expect_named(log, "Dec 25 10:00:01 host shop[12]: [bt] (3) ", "\r\n");
  expect_named(log, "{\"stream\":\"stderr\",\"log\":\"", "\\n\"}\n");
  expect_named(log, "\xef\xbb\xbf", std::string(" \xff\0\xc3\n", 5));
  expect_named(log, "#012", "");
}

TEST_F(Log, ANameWithQuotesLeavesAJsonRecordWhole) {
  const std::string prefix = "-fdebug-prefix-map=" + source_path("tests") + R"(=/a "b"\c)";
  const std::string frame = lines_of(output_of({build("logging", {prefix})})).at(0);
  const std::string named = filter(frame).out;
  ASSERT_THAT(named, HasSubstr(R"( => log_stack at /a "b"\c/)"));
  for (const std::string before : {"", "said \" and ", "ends in \\"}) {
    const std::string record = nlohmann::json{{"a", before}, {"log", frame + "\n" + frame}}.dump();
    const std::string filtered = filter(record).out;
    EXPECT_EQ(nlohmann::json::parse(filtered).at("log"), named + "\n" + named);
    EXPECT_EQ(filter(filtered).out, filtered);
  }
  for (const std::string before : {"\"closed\" ", "5\" disk "})
    EXPECT_EQ(filter(before + frame).out, before + named);
}

TEST_F(Log, AProgramThatHasMovedIsFoundByName) {
  build("logging", {});
  const std::string log = output_of({"./logging"}, {.directory = workspace.root()});
  EXPECT_THAT(filter(log), AllOf(Field(&Outcome::out, log),
                                 Field(&Outcome::err, HasSubstr("cannot read ./logging"))));
  expect_named(log, "", "\n", {"--debug-dir", workspace.root()});
}

class FaultLog : public Log {
 protected:
  std::string build_faulting(const Words& flags = {}) const {
    return workspace.build("a name with room for a title",
                           Words{"gcc", "-O2", "-g", program_source(source)} + flags);
  }

  static std::string named(const std::string& function, const std::string& text) {
    return " => " + function + " at " + place_of(source, text) + "\n";
  }

  static constexpr const char* source = "logs_its_fault.c";
  const Matcher<std::string> has_fault_at_once =
      AllOf(HasSubstr(named("faults_at_once", "*place = 1")),
            HasSubstr(named("main", "if (is_at_once)")));
};

TEST_F(FaultLog, TheInterruptedFrameIsLookedUpAsItIs) {
  for (const Words& flags : {Words{}, Words{"-no-pie"}}) {
    const std::string built = build_faulting(flags);
    EXPECT_THAT(filter(output_of({built, "after-call"})).out,
                HasSubstr(named("faults_after_a_call", "return *place")));
    const std::string log = output_of({built, "at-once"});
    EXPECT_THAT(filter(log).out, has_fault_at_once);

    // The C library of the machine that wrote the log is not at hand.
    const std::string foreign = std::regex_replace(log, std::regex("libc\\.so"), "libelse.so");
    EXPECT_THAT(filter(foreign).out, has_fault_at_once);
  }
}

TEST_F(FaultLog, AProcessTitleNeedsTheProgramToBeGiven) {
  for (const Words& flags : {Words{}, Words{"-no-pie"}, Words{"-static"}}) {
    const std::string built = build_faulting(flags);
    for (const char* title : {"shop: worker [local] (idle)", "shop *:6379    ", "runs /bin/sh"}) {
      SCOPED_TRACE(PrintToString(flags + Words{title}));
      const std::string log = output_of({built, "at-once", title});
      const Outcome outcome = filter(log, {"--exe", built});
      EXPECT_THAT(outcome.out, AllOf(has_fault_at_once, ContainsRegex("=> __libc_start_")));
      EXPECT_EQ(outcome.err, "");
    }
    EXPECT_THAT(filter(output_of({built, "at-once", "shop: idle"})).err, HasSubstr("--exe"));
  }
}

TEST_F(FaultLog, TheProgramIsNotTakenForAMissingLibrary) {
  const std::string built = build_faulting();
  const std::string line = lines_of(output_of({built, "at-once"})).at(0);
  const std::string log = "/gone/libshop.so.1" + line.substr(line.rfind('(')) + "\n";
  const Outcome outcome = filter(log, {"--exe", built});
  EXPECT_EQ(outcome.out, log);
  EXPECT_THAT(outcome.err, HasSubstr("standard input has 1 frame, and none could be named: cannot "
                                     "read /gone/libshop.so.1"));
  EXPECT_THAT(filter(log, {"--exe", "/gone/shop"}).err, HasSubstr("/gone/shop: no such file"));
}

TEST_F(Log, AProgramGivenWithExeNamesASavedReport) {
  write_file(workspace.path("null.c"), "int main(void) { return *(volatile int*)0; }\n");
  const std::string built = workspace.build("null", {"gcc", "-g", "null.c"});
  const std::string folder = workspace.path("reports");
  std::filesystem::create_directory(folder);
  run({unspool_command(), "run", "--report-dir", folder, built});
  std::filesystem::rename(built, built + ".moved");
  const std::string report = read_file(std::filesystem::directory_iterator(folder)->path());
  EXPECT_THAT(filter(report).out, Not(HasSubstr("null.c:1")));
  EXPECT_THAT(filter(report, {"--exe", built + ".moved"}).out, HasSubstr("null.c:1"));
}

TEST_F(Log, OtherAddressesInBracketsRaiseNoAlarm) {
  const std::string built = build("logging", {"-no-pie"});
  const std::string frame = lines_of(output_of({built})).at(0);
  const std::string address = frame.substr(frame.rfind('['));
  const std::string log = address + " started\nregs" + address + " = 1\nfreed [0x7f0012345678]\n";
  EXPECT_EQ(filter(log + "flags [0x400000]\nmask [0xffff0000]\n").err, "");
  EXPECT_THAT(filter(log, {"--exe", built}),
              AllOf(Field(&Outcome::out, log), Field(&Outcome::err, "")));
}

TEST_F(FaultLog, FramesThatOnlyHaveAnAddressAreExplained) {
  const std::string built = build_faulting({"-static-pie"});
  EXPECT_THAT(filter(output_of({built, "at-once"}), {"--exe", built}).err,
              HasSubstr("none could be named: some frames have only an address"));
}

TEST_F(FaultLog, AnotherProgramsFramesAreNotTakenForThoseOfExe) {
  const std::string built = build_faulting();
  const std::string other = build("logging", {});
  const std::string log = output_of({other});
  expect_named(log, "", "\n", {"--exe", built});
  std::filesystem::remove(other);
  EXPECT_THAT(filter(log, {"--exe", built}).err, HasSubstr("is not the build"));
}

TEST_F(Log, ASanitizersFramesAreNamed) {
  write_file(workspace.path("null.c"),
             "int* volatile p;\nint get(void) {\n  return *p;\n}\nint main(void) {\n  get();\n}\n");
  const std::string binary = workspace.build("null", {"gcc", "-g", "-fsanitize=address", "null.c"});
  const Outcome outcome = run({binary}, {.environment = {"ASAN_OPTIONS=symbolize=0"}});
  const std::string filtered = filter(outcome.err).out;
  EXPECT_THAT(filtered, HasSubstr(") => get at " + workspace.path("null.c:3\n")));
  EXPECT_THAT(filtered, HasSubstr(") => main at " + workspace.path("null.c:6\n")));
}

TEST_F(Log, OtherTextPassesThroughByteForByte) {
  const std::string text = "{\n  \"a\": [0x10] (x+0x) f(+0x1)[0x\n}\r\n\n\xff" +
                           std::string(3 << 20, '(') + "+0x1) no newline";
  const Outcome outcome = filter(text);
  EXPECT_EQ(outcome.status, 0);
  EXPECT_TRUE(outcome.out == text);
}

TEST_F(Log, EachLineIsAnsweredAsItComes) {
  const std::string line = lines_of(output_of({build("logging", {})})).at(0);
  const std::string fifo = workspace.path("fifo");
  ASSERT_EQ(mkfifo(fifo.c_str(), 0600), 0);
  Child child({unspool_command(), "symbolize", fifo});
  const int writer = open(fifo.c_str(), O_WRONLY);
  dprintf(writer, "{\"log\":\"%s\"}\n", line.c_str());
  EXPECT_TRUE(child.wait_for_output(additions[0]));
  close(writer);
  EXPECT_EQ(child.wait().status, 0);
}

}  // namespace
}  // namespace unspool::testing
