// Python's frames against faulthandler's.

#include <sstream>

#include "every_way.hpp"
#include "support/tools.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;

/// scripts/check-runtimes names other releases.
Words interpreters() {
  const char* named = std::getenv("UNSPOOL_TEST_PYTHONS");
  std::istringstream stream(named != nullptr ? named : "/usr/bin/python3");
  Words paths;
  for (std::string path; std::getline(stream, path, ':');) paths.push_back(path);
  return paths;
}

/// faulthandler writes only ASCII.
std::string escaped(const std::string& name) {
  return name == "größe" ? R"(gr\xf6\xdfe)" : name == "商品" ? R"(\u5546\u54c1)" : name;
}

/// Each thread's Python frames, in faulthandler's form.
Words python_stacks(const std::string& report) {
  Words stacks;
  for (const ReportThread& thread : parse_text(report)) {
    std::string stack;
    std::string last;
    for (const ReportLine& line : thread.lines) {
      if (line.notes == "Python" && line.function != "on_call") {
        last = "  File \"" + line.file + "\", line " + std::to_string(line.line) + " in " +
               escaped(line.function) + "\n";
        stack += last;
      }
      if (!line.remark.starts_with("... repeated ")) continue;
      for (int count = std::stoi(line.remark.substr(13)); count > 0; --count) stack += last;
    }
    if (!stack.empty()) stacks.push_back(stack);
  }
  return stacks;
}

Words faulthandlers_stacks(const std::string& path) {
  Words stacks;
  for (const std::string& line : lines_of(read_file(path))) {
    if (line.ends_with("(most recent call first):")) stacks.emplace_back();
    // 3.13 shows a frame of its own, which has no source.
    if (line.starts_with("  File") && !line.starts_with("  File \"__init__\""))
      stacks.back() += line + "\n";
  }
  return stacks;
}

std::string functions_of(const ReportThread& thread) {
  std::string text;
  for (const ReportLine& line : thread.lines) text += line.function + " ";
  return text;
}

class Python : public TestWithParam<std::string> {
 protected:
  void SetUp() override { REQUIRE_TOOL(GetParam()); }

  std::string setting(const std::string& name) {
    return lines_of(
        output_of({GetParam(), "-c",
                   "import sysconfig; print(sysconfig.get_config_var('" + name + "'))"}))[0];
  }

  Words mixed(const std::string& interpreter, const std::string& compiler = "g++") {
    return {interpreter, program_file("mixed.py"),
            workspace.build("extension.so", {compiler, "-O2", "-g", "-shared", "-fPIC",
                                             program_file("extension.cpp")}),
            oracle};
  }

  void expect_whole(const std::string& report) {
    SCOPED_TRACE(report);
    const Words expected = faulthandlers_stacks(oracle);
    ASSERT_THAT(expected, SizeIs(6));
    EXPECT_THAT(python_stacks(report), UnorderedElementsAreArray(expected));
    EXPECT_THAT(report, Not(AnyOf(HasSubstr("warning: Python"), HasSubstr("further out"))));
    for (const ReportThread& thread : parse_text(report)) {
      const std::string functions = functions_of(thread);
      const bool is_main = functions.find("read_row") != std::string::npos;
      EXPECT_EQ(thread.title.ends_with(", holds the GIL"), has_gil && is_main);
      if (!is_main) continue;
      EXPECT_THAT(functions,
                  ContainsRegex("shop::charge.bool. .* on_call .* enter .* read_row <module> "));
    }
  }

  Workspace workspace;
  std::string oracle = workspace.path("oracle");
  bool has_gil = GetParam().find("t/bin/") == std::string::npos;
};

TEST_P(Python, HasItsFramesAmongTheNativeOnes) {
  for (const auto& [source, report] : reports_of(workspace, mixed(GetParam()))) {
    SCOPED_TRACE(source);
    expect_whole(report);
  }
}

TEST_P(Python, IsFoundAsALibraryOfAnyName) {
  REQUIRE_TOOL("clang++");
  const std::string library = setting("LIBDIR") + "/libpython" + setting("LDVERSION") + ".so.1.0";
  REQUIRE(std::filesystem::exists(library), library + " is not installed");
  std::filesystem::copy_file(library, workspace.path("libscripts.so"));
  write_file(workspace.path("host.c"), R"(#include <dlfcn.h>
int main(int count, char** words) {
  void* library = dlopen(LIBRARY, RTLD_NOW | RTLD_GLOBAL);
  return ((int (*)(int, char**))dlsym(library, "Py_BytesMain"))(count, words);
})");
  const std::string host = workspace.build(
      "host", {"gcc", "host.c", "-DLIBRARY=\"" + workspace.path("libscripts.so") + "\"",
               "-Wl,--disable-new-dtags,-rpath," + setting("LIBDIR")});
  const Words command =
      Words{"/usr/bin/env", "PYTHONHOME=" + setting("prefix")} + mixed(host, "clang++");
  for (const auto& [source, report] : reports_of(workspace, command)) {
    SCOPED_TRACE(source);
    expect_whole(report);
  }
}

TEST_P(Python, GivesANoteAndTheNativeFramesIfItsStateIsDamaged) {
  Words command = mixed(GetParam()) + Words{"damaged"};
  const std::string report = unspool({"core", compress(kernel_core(workspace, command))}).out;
  EXPECT_THAT(report, HasSubstr("warning: Python's frames are missing in some threads"));
  EXPECT_THAT(functions_of(parse_text(report).at(0)),
              AllOf(StartsWith("shop::charge"), HasSubstr("_start"), Not(HasSubstr("on_call"))));
  EXPECT_THAT(python_stacks(report), SizeIs(5));
}

INSTANTIATE_TEST_SUITE_P(Releases, Python, ValuesIn(interpreters()));

class SystemsPython : public Python {};

TEST_P(SystemsPython, IsMatchedToItsThreadsInAnotherPidNamespace) {
  REQUIRE_USER_NAMESPACES();
  const auto child = start(
      Words{"unshare", "--map-root-user", "--pid", "--fork", "--kill-child"} + mixed(GetParam()),
      {{"WAIT=1"}});
  const std::string inner =
      read_file("/proc/" + pid_of(*child) + "/task/" + pid_of(*child) + "/children");
  expect_whole(unspool({"pid", std::to_string(std::stoi(inner))}).out);
}

TEST_P(SystemsPython, ShowsInFlameGraphsJsonAndTheLibrary) {
  const Words command = mixed(GetParam());
  const auto child = start(Words{cases_program(), "become"} + command, {{"WAIT=1"}});
  EXPECT_THAT(unspool({"pid", pid_of(*child), "--folded", "--samples", "3"}).out,
              ContainsRegex("<module> .mixed.py.;read_row .mixed.py.;[^\n]*;shop::charge[^\n]* 3"));
  const std::string json = unspool({"pid", pid_of(*child), "--json"}).out;
  EXPECT_THAT(
      json, AllOf(HasSubstr(R"("interpreted":[{"language":"Python","function":"on_call","file":)"),
                  HasSubstr(R"("interpreter_lock":"GIL")")));
  write_file(workspace.path("named.json"), json);
  expect_whole(unspool({"symbolize", workspace.path("named.json")}).out);
  const std::string lister =
      workspace.build("marks", {"gcc", program_file("marks.c")}, unspool_flags());
  EXPECT_THAT(output_of({lister, kernel_core(workspace, command)}),
              HasSubstr(" read_row(interpreted) <module>(interpreted) "));
}

TEST_P(SystemsPython, IsFoundInAStrippedProgramThatExportsNothing) {
  const std::string archive = setting("LIBPL") + "/" + setting("LIBRARY");
  REQUIRE(std::filesystem::exists(archive), archive + " is not installed");
  write_file(workspace.path("host.c"),
             "int Py_BytesMain(int, char**);\n"
             "int main(int count, char** words) { return Py_BytesMain(count, words); }\n");
  const std::string host = workspace.build("host", {"gcc", "-s", "-no-pie", "-Wl,--gc-sections",
                                                    "host.c", archive, "-lm", "-lz", "-lexpat"});
  EXPECT_THAT(
      unspool({"run", "--", host, "-c", "import os\ndef give_up(): os.abort()\ngive_up()"}).err,
      HasSubstr(" in give_up at <string>:2 [Python]"));
}

TEST_P(SystemsPython, ShowsASubinterpreterOnlyWhereItRuns) {
  const auto child = start({cases_program(), "become", GetParam(), "-c", R"py(
import threading, time
try: import _xxsubinterpreters as interpreters
except ImportError: import _interpreters as interpreters
code = "import os, time\ndef nap(): os.write(1, b'ready'); time.sleep(999)\nnap()"
threading.Thread(target=interpreters.run_string, args=(interpreters.create(), code)).start()
time.sleep(999))py"});
  const std::vector<ReportThread> threads = parse_text(unspool({"pid", pid_of(*child)}).out);
  ASSERT_THAT(threads, SizeIs(2));
  EXPECT_THAT(functions_of(threads[0]), Not(HasSubstr(" nap ")));
  EXPECT_THAT(functions_of(threads[1]), ContainsRegex(" nap <module> .* run _bootstrap_inner "));
}

TEST_P(SystemsPython, NeverNamesCodeAfterWhatHadItsPlaceBefore) {
  const auto child = start({cases_program(), "become", GetParam(), "-c", R"py(
import marshal
source = "def f{0}():\n for _ in range(1500): pass\nf{0}()"
saved = [marshal.dumps(compile(source.format(n), f"made{n}", "exec")) for n in range(10)]
print("ready", flush=True)
while True:
    for code in saved:
        names = {}
        exec(marshal.loads(code), names)
        names.clear())py"});
  const std::string stacks =
      unspool({"pid", pid_of(*child), "--folded", "--samples", "200", "--interval", "1"}).out;
  size_t seen = 0;
  for (const std::string& line : lines_of(stacks)) {
    const size_t at = line.find("<module> (made");
    if (at == std::string::npos || line.find("(made", at + 14) == std::string::npos) continue;
    const std::string number = line.substr(at + 14, 1);
    EXPECT_THAT(line, HasSubstr(";f" + number + " (made" + number + ")"));
    ++seen;
  }
  EXPECT_GT(seen, 0U);
}

TEST_P(SystemsPython, KeepsBothEndsOfADeepRecursionInASmallFile) {
  const std::string folder = workspace.path("saved");
  unspool({"run", "--report-dir", folder, "--", GetParam(), "-c", R"(
import os, sys
sys.setrecursionlimit(10**6)
def descend(depth): descend(depth - 1) if depth else os.abort()
def begin(): descend(300_000)
begin())"});
  const std::filesystem::path saved = std::filesystem::directory_iterator(folder)->path();
  EXPECT_LT(file_size(saved), 20'000U);
  EXPECT_THAT(unspool({"symbolize", saved}).out,
              ContainsRegex("repeated (300,000|299,999) times\n[^\n]* in begin at "));
}

TEST_P(SystemsPython, IsShownBeyondAWalkThatStopsEarly) {
#ifndef __x86_64__
  GTEST_SKIP() << "its machine code is x86's";
#endif
  write_file(workspace.path("lost.py"),
             "import ctypes, mmap\n"
             "code = mmap.mmap(-1, 4096, prot=7)\n"
             "code.write(bytes.fromhex('31ed 6a01 0f0b'))\n"
             "def jump(): "
             "ctypes.PYFUNCTYPE(None)(ctypes.addressof(ctypes.c_char.from_buffer(code)))()\n"
             "jump()\n");
  EXPECT_THAT(unspool({"run", GetParam(), workspace.path("lost.py")}).err,
              ContainsRegex(
                  "stopped: .*further out.* in jump at [^ ]*lost.py:4 .Python..* in <module> at"));
}

INSTANTIATE_TEST_SUITE_P(Debian, SystemsPython, Values("/usr/bin/python3"));

TEST(UnknownPython, GivesANoteAndTheNativeFrames) {
  const Workspace workspace;
  write_file(workspace.path("future.c"), R"(
__attribute__((section(".PyRuntime"))) struct { char cookie[8]; long version, rest[200]; } _PyRuntime = {"xdebugpy", 0x036300f0};
int main(void) { return *(volatile int*)_PyRuntime.rest[0]; })");
  EXPECT_THAT(
      unspool({"run", workspace.build("future", {"gcc", "-g", "future.c"})}).err,
      AllOf(HasSubstr("warning: Python's frames are not shown"), HasSubstr(" in main at ")));
}

}  // namespace
}  // namespace unspool::testing
