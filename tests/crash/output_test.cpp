// Reports that go to a file, a descriptor or a callback.

#include <fcntl.h>

#include <list>

#include "crash/reports.hpp"

namespace unspool::testing {
namespace {

namespace fs = std::filesystem;
using namespace ::testing;

const Matcher<std::string> is_report =
    AllOf(HasSubstr(") crashed: " + null_write), HasSubstr(" in main at "), HasSubstr("in _start"));

class Output : public Subject, public Test {
 protected:
  Words run_with(const Words& options) const {
    return Words{unspool_command(), "run"} + options + Words{program("crashes.cpp"), "write"};
  }
  Outcome linked(const Words& arguments, const Words& environment = {}) const {
    return run_here(Words{program("own_output.c", Mode::linked)} + arguments, environment);
  }
  std::string text_in(const std::string& name) const { return read_file(folder.path(name)); }
};

TEST_F(Output, IsAppendedToAFileInPlaceOfStandardError) {
  write_file(folder.path("log"), "earlier");
  for (int round = 0; round < 2; ++round) {
    const Outcome outcome = run_here(run_with({"--output", "log"}));
    EXPECT_EQ(outcome.signal, SIGSEGV);
    EXPECT_EQ(outcome.err, "");
  }
  EXPECT_THAT(text_in("log"), AllOf(StartsWith("earlier\ncrashes (pid "), is_report));
  EXPECT_EQ(count_of(text_in("log"), ") crashed: "), 2U);

  EXPECT_EQ(run_here({unspool_command(), "run", "--output", "healthy", "true"}).status, 0);
  EXPECT_FALSE(fs::exists(folder.path("healthy")));
}

TEST_F(Output, HasTheProcessIdInItsNameAndNeedsNoStandardError) {
  write_file(folder.path("null.c"), "int main(void) { *(volatile int*)0 = 1; }\n");
  const fs::path place = folder.root() / "100%p";
  fs::create_directory(place);
  for (const Words& flags : {Words{}, Words{"-static"}}) {
    const std::string built = folder.build("null", Words{"gcc", "-g", "null.c"} + flags);
    Child child({"sh", "-c", R"(exec "$@" 2>&-)", "sh", unspool_command(), "run", "--output",
                 "%p-%%p-%", built},
                {.directory = place});
    const std::string id = std::to_string(child.pid());
    EXPECT_EQ(child.wait().signal, SIGSEGV);
    const fs::path file = place / (id + "-%p-%");
    EXPECT_THAT(read_file(file), AllOf(StartsWith("null (pid " + id), HasSubstr("null.c:1")));
    EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  }
}

TEST_F(Output, OfProcessesThatCrashTogetherIsNotMixed) {
  const Words command = run_with({"--output", folder.path("log")});
  std::list<Child> children;
  while (children.size() < 8)
    children.emplace_back(command, RunOptions{.directory = folder.root()});
  for (Child& child : children) child.wait();
  const std::string log = text_in("log");
  size_t count = 0;
  for (size_t start = 0, end = 0; end != std::string::npos; start = end, ++count) {
    end = log.find("crashes (pid ", log.find('\n', start));
    EXPECT_THAT(log.substr(start, end - start), is_report);
  }
  EXPECT_EQ(count, children.size());
}

TEST_F(Output, ReachesAFileThatStaysLocked) {
  const int log = open(folder.path("log").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  ASSERT_EQ(lockf(log, F_LOCK, 0), 0);
  EXPECT_EQ(run_here(run_with({"--deadline", "2000", "--output", "log"})).err, "");
  close(log);
  EXPECT_THAT(text_in("log"), is_report);
}

TEST_F(Output, GoesToStandardErrorIfTheFileFails) {
  EXPECT_THAT(
      run_here(run_with({"--output", "/dev/full"})).err,
      AllOf(StartsWith("unspool: cannot write the report to /dev/full: no space"), is_report));
  EXPECT_THAT(run_here(run_with({"--output", "missing/log"})).err,
              AllOf(StartsWith("unspool: warning: cannot write to "),
                    HasSubstr("missing/log: no such file"), is_report));
  EXPECT_EQ(run_here(run_with({"--output", "."})).status, 2);
}

TEST_F(Output, GoesToEachThatTheOptionsName) {
  const Outcome outcome = linked({"path", "file", "descriptor", "kept", "callback", "print"},
                                 {"UNSPOOL_OUTPUT=unused"});
  EXPECT_EQ(outcome.signal, SIGSEGV);
  EXPECT_EQ(outcome.err, "");
  EXPECT_THAT(text_in("file"), is_report);
  EXPECT_EQ(text_in("kept"), text_in("file"));
  EXPECT_EQ(outcome.out, text_in("file") + "END");
  EXPECT_FALSE(fs::exists(folder.path("unused")));

  linked({}, {"UNSPOOL_OUTPUT=used"});
  EXPECT_THAT(text_in("used"), is_report);
  EXPECT_EQ(linked({"descriptor", "missing/file"}).status, 9);
}

TEST_F(Output, LeavesAFileAloneThatHasTakenTheDescriptor) {
  EXPECT_THAT(linked({"descriptor", "first", "then", "data"}).err,
              AllOf(HasSubstr("the program has closed it"), is_report));
  EXPECT_EQ(text_in("data"), "");
  EXPECT_EQ(linked({"descriptor", "log", "then", "log"}).err, "");
  EXPECT_THAT(text_in("log"), is_report);
}

TEST_F(Output, ThatIsAFullPipeLeavesTimeForTheOthers) {
  EXPECT_THAT(linked({"pipe", "full"}).err, AllOf(HasSubstr("nothing is reading it"), is_report));
  linked({"pipe", "full", "path", "file"});
  EXPECT_THAT(text_in("file"), is_report);
}

TEST_F(Output, ThatFailsHalfwayIsWrittenWholeToStandardError) {
  const Outcome outcome = run_here(Words{"sh", "-c", R"({ ulimit -f 1; "$@"; } 2>&1 | cat)", "sh"} +
                                   run_with({"--output", "log"}));
  EXPECT_THAT(text_in("log"), AllOf(HasSubstr("crashed"), Not(is_report)));
  EXPECT_THAT(outcome.out, is_report);
}

TEST_F(Output, OfADumpLeavesTheProgramsLockOnTheFile) {
  EXPECT_EQ(linked({"path", "log", "locked", "yes"}).status, 0);
  EXPECT_EQ(count_of(text_in("log"), "): 1 thread\n"), 3U);
}

TEST_F(Output, SurvivesACallbackThatFails) {
  for (const char* manner : {"refuse", "refuse-at-end", "fault", "hang"}) {
    const Outcome outcome = linked({"callback", manner});
    EXPECT_EQ(outcome.signal, SIGSEGV) << manner;
    EXPECT_THAT(outcome.err,
                AllOf(StartsWith("unspool: cannot write the report to the callback: "), is_report));
  }
}

}  // namespace
}  // namespace unspool::testing
