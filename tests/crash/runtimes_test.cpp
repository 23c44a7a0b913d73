#include <csignal>

#include "crash/subjects.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;

class Runtimes : public Test {
 protected:
  Outcome run_with_handler(const Words& command) const {
    return run(Words{unspool_command(), "run", "--"} + command, {.directory = workspace.root()});
  }

  Workspace workspace;
  const Words python = {"/usr/bin/python3", "-c", "import ctypes; ctypes.string_at(0)"};
};

/// "FUNCTION FILE:LINE" for each of our frames, with the file's last component only.
Words our_frames(const std::string& whole_report) {
  std::string report;
  for (const std::string& line : lines_of(whole_report)) {
    if (!line.ends_with("tail call]") && !line.ends_with("[Python]")) report += line + "\n";
  }
  Words frames = functions_in(report);
  size_t index = 0;
  for (const std::string& line : lines_of(report)) {
    if (!line.starts_with("  #")) continue;
    std::string place = line.substr(0, line.find(" ["));
    place =
        place.find(" at ") == std::string::npos ? "" : place.substr(place.find_last_of(" /") + 1);
    frames[index++] += " " + place;
  }
  return frames;
}

TEST_F(Runtimes, PythonsFramesAreThoseOfGdb) {
  write_file(workspace.path("frames.py"), R"(
frame = gdb.newest_frame()
while frame is not None:
    line = frame.find_sal()
    place = f"{line.symtab.filename.split('/')[-1]}:{line.line}" if line.symtab else ""
    if frame.type() != gdb.TAILCALL_FRAME:
        # gdb may go by the symbol, which has a suffix such as ".constprop.0".
        print("frame", (frame.name() or "??").split(".")[0], place)
    frame = frame.older()
)");
  Words expected;
  const Words gdb = {"gdb",
                     "-nx",
                     "-batch",
                     "-iex",
                     "set auto-load off",
                     "-ex",
                     "set backtrace past-main",
                     "-ex",
                     "run",
                     "-x",
                     workspace.path("frames.py"),
                     "--args"};
  for (const std::string& line : lines_of(output_of(gdb + python))) {
    if (line.starts_with("frame ")) expected.push_back(line.substr(6));
  }
  ASSERT_THAT(expected, Contains(StartsWith("Py_RunMain main.c:")))
      << "needs the debug packages of python3 and libc6";

  const Outcome outcome = run_with_handler(python);
  EXPECT_EQ(outcome.status, 139);
  EXPECT_THAT(outcome.err, HasSubstr("SIGSEGV, read from address 0x0 (null pointer)"));
  EXPECT_THAT(our_frames(outcome.err), ElementsAreArray(expected));
  EXPECT_EQ(functions_in(outcome.err).back(), "_start");
}

TEST_F(Runtimes, PythonsFaultHandlerRunsAndTheFirstFaultIsReported) {
  const Outcome outcome = run_with_handler(Words{"env", "PYTHONFAULTHANDLER=1"} + python);
  EXPECT_EQ(outcome.signal, SIGSEGV);
  EXPECT_THAT(outcome.err, HasSubstr("Fatal Python error: Segmentation fault"));
  EXPECT_EQ(report_count(outcome), 1U);
  EXPECT_THAT(outcome.err, HasSubstr("SIGSEGV, read from address 0x0 (null pointer)"));
}

TEST_F(Runtimes, RustIsNamedAndKeepsItsOwnOverflowHandler) {
  const std::string binary =
      workspace.build("crashes", {"rustc", "-O", "-g", program_source("crashes.rs")});
  const Outcome fault = run_with_handler({binary});
  EXPECT_EQ(fault.signal, SIGSEGV);
  EXPECT_THAT(fault.err,
              HasSubstr("SIGSEGV, write to address 0x8 (a member at offset 8 of a null pointer)"));
  EXPECT_THAT(fault.err,
              HasSubstr("in crashes::scribble at " + place_of("crashes.rs", "write_volatile")));
  EXPECT_THAT(fault.err, HasSubstr("in crashes::main at " + place_of("crashes.rs", "scribble(bl")));

  const Outcome overflow = run_with_handler({binary, "overflow"});
  EXPECT_EQ(overflow.signal, SIGABRT);
  EXPECT_THAT(overflow.err, HasSubstr("has overflowed its stack"));
  EXPECT_EQ(report_count(overflow), 1U);
  EXPECT_THAT(overflow.err, HasSubstr("crashed: SIGSEGV, stack overflow"));
  EXPECT_THAT(functions_in(overflow.err), IsSupersetOf({"crashes::descend", "crashes::main"}));
}

TEST_F(Runtimes, JavaWorksAndKeepsItsOwnCrashLog) {
  output_of({"javac", "-d", workspace.root(), program_source("Faults.java")});
  const Outcome healthy = run_with_handler({"java", "-Xcheck:jni", "Faults"});
  EXPECT_EQ(healthy.status, 0);
  EXPECT_EQ(healthy.out + healthy.err, "caught 201\n");

  const Outcome crashed = run_with_handler({"java", "Faults", "crash"});
  EXPECT_EQ(crashed.signal, SIGABRT);
  EXPECT_THAT(crashed.out, HasSubstr("hs_err_pid"));
  EXPECT_EQ(report_count(crashed), 1U);
  EXPECT_THAT(crashed.err, HasSubstr("SIGSEGV, write to address 0x0 (null pointer)"));
  EXPECT_THAT(crashed.err, HasSubstr("\"VM Thread\""));
}

TEST_F(Runtimes, NodeWorks) {
  const Outcome outcome = run_with_handler({"node", program_source("faults.js")});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.out + outcome.err, "caught 100\n");
}

TEST_F(Runtimes, GoWorks) {
  output_of({"go", "build", "-o", workspace.path("faults"), program_source("faults.go")});
  const Outcome outcome = run_with_handler({workspace.path("faults")});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.err, "recovered true\n");
}

TEST_F(Runtimes, ThreadsStartUnderAStaticallyLinkedThreadSanitizer) {
  const std::string sanitized =
      workspace.build("endings", {"clang", "-fsanitize=thread", program_source("endings.c")});
  const Outcome outcome = run_with_handler({sanitized, "healthy"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.err, "");
}

TEST_F(Runtimes, AddressSanitizerKeepsItsOwnReport) {
  write_file(workspace.path("null.c"), "int* volatile p; int main(void) { return *p; }");
  const Outcome outcome =
      run_with_handler({workspace.build("null", {"gcc", "-fsanitize=address", "null.c"})});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("AddressSanitizer: SEGV"));
}

}  // namespace
}  // namespace unspool::testing
