// Which source files a report quotes.

#include <sys/inotify.h>
#include <sys/stat.h>

#include "base/system.hpp"
#include "crash/subjects.hpp"

namespace unspool::testing {
namespace {

namespace fs = std::filesystem;
using namespace ::testing;

class SourceLines : public Test {
 protected:
  void build(const Words& compiler) const {
    write_file(source, "int main(void) { return *(volatile int*)0; }\n");
    workspace.build("faults", compiler + Words{"-g", source});
  }

  void rewrite(const std::string& text, std::chrono::seconds after_build) const {
    write_file(source, text);
    fs::last_write_time(source, fs::last_write_time(program) + after_build);
  }

  /// The report, which must quote the same when it has been saved.
  std::string report() const {
    const fs::path folder = workspace.path("reports");
    fs::remove_all(folder);
    fs::create_directory(folder);
    const std::string printed =
        run({unspool_command(), "run", "--report-dir", folder, program}).err;
    const std::string saved =
        output_of({unspool_command(), "symbolize", fs::directory_iterator(folder)->path()});
    const auto quotation = [](const std::string& text) {
      const size_t start = text.find("faults.c:1\n");
      return text.substr(start, text.find("  #1 ") - start);
    };
    EXPECT_EQ(quotation(saved), quotation(printed));
    return printed;
  }

  Workspace workspace;
  const std::string source = workspace.path("faults.c");
  const std::string program = workspace.path("faults");
  const std::chrono::seconds later{5};
  const Matcher<std::string> is_quoted_plainly =
      AllOf(HasSubstr("> 1 | int main"), Not(HasSubstr("(the source")));
};

TEST_F(SourceLines, OfAFileThatIsNewerThanTheBinaryComeWithAWarning) {
  build({"gcc"});
  EXPECT_THAT(report(), is_quoted_plainly);
  rewrite("int harmless;\n", later);
  EXPECT_THAT(report(), ContainsRegex("newer than the binary[^\n]*\n +> 1 . int harmless"));
}

TEST_F(SourceLines, AreComparedWithTheDebugFileOfABinaryThatWasStrippedLater) {
  build({"gcc"});
  rewrite("int harmless;\n", later);
  output_of({"objcopy", "--only-keep-debug", program, program + ".debug"});
  output_of({"objcopy", "-g", "--add-gnu-debuglink=" + program + ".debug", program});
  fs::last_write_time(program, fs::last_write_time(source) + later);
  fs::last_write_time(program + ".debug", fs::last_write_time(source) - later);
  EXPECT_THAT(report(), HasSubstr("newer than the binary"));
}

TEST_F(SourceLines, AreJudgedByTheirChecksumIfThereIsOne) {
  for (const Words& flags : {Words{}, Words{"-gsplit-dwarf"}, Words{"-fno-integrated-as"}}) {
    SCOPED_TRACE(PrintToString(flags));
    build(Words{"clang", "-gdwarf-5"} + flags);
    rewrite(read_file(source), later);
    EXPECT_THAT(report(), is_quoted_plainly);
    rewrite("int harmless;\n", -later);
    EXPECT_THAT(report(), AllOf(HasSubstr("has changed"), Not(HasSubstr("harmless"))));
  }
}

TEST_F(SourceLines, AreNotSoughtInAFifo) {
  build({"gcc"});
  fs::remove(source);
  ASSERT_EQ(mkfifo(source.c_str(), 0600), 0);
  const sys::File events(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  ASSERT_GE(inotify_add_watch(events.descriptor(), source.c_str(), IN_OPEN), 0);
  EXPECT_THAT(report(), Not(HasSubstr(" | ")));
  char event[256];
  EXPECT_FALSE(events.read(event));
}

}  // namespace
}  // namespace unspool::testing
