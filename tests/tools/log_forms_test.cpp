#include <gmock/gmock.h>

#include <filesystem>
#include <regex>

#include "support/process.hpp"
#include "support/toolchain.hpp"
#include "support/tools.hpp"
#include "support/workspace.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;
namespace fs = std::filesystem;

std::string replaced(const std::string& text, const char* pattern, const std::string& with) {
  return std::regex_replace(text, std::regex(pattern), with);
}

class LogForms : public Test {
 protected:
  explicit LogForms(const std::string& name = "faults.c")
      : source(source_path("tests/tools/programs/" + name)) {}

  std::string build(const std::string& name, const Words& flags = {},
                    const Words& libraries = {}) const {
    fs::create_directories(fs::path(workspace.path(name)).parent_path());
    const char* compiler = source.ends_with(".c") ? "gcc" : "g++";
    return workspace.build(name, Words{compiler, "-O1", "-g", "-Wl,--build-id", source} + flags,
                           libraries);
  }

  /// Strips the program, and returns a folder that has its debug file further down.
  std::string split(const std::string& program, const std::string& name = "shop.debug") const {
    fs::create_directories(workspace.path("symbols/v1"));
    output_of({"objcopy", "--only-keep-debug", program, workspace.path("symbols/v1/" + name)});
    output_of({"strip", program});
    return workspace.path("symbols");
  }

  /// What is added for the first line of the source that holds `text`.
  Matcher<std::string> names(const std::string& function, const std::string& text) const {
    const std::string code = read_file(source);
    const std::string head = code.substr(0, code.find(text));
    const std::string line = std::to_string(std::ranges::count(head, '\n') + 1);
    return HasSubstr(" => " + function + " at " + source + ":" + line + "\n");
  }

  static Outcome filter(const std::string& log, const Words& arguments = {}) {
    return run(Words{staged_path("bin/unspool"), "symbolize"} + arguments, {.input = log});
  }

  static void expect_refused(const std::string& log, const Words& arguments, const char* reason) {
    const Outcome outcome = filter(log, arguments);
    EXPECT_THAT(outcome.out, Not(HasSubstr(" at " + source_path("tests"))));
    EXPECT_THAT(outcome.err, HasSubstr(reason));
  }

  /// Each logger's version of the log gets the same names, once.
  static void expect_same_behind_prefixes(const std::string& log, const Words& arguments) {
    const std::string named = filter(log, arguments).out;
    ASSERT_NE(named, log);
    const char* no_break_space = "\xc2\xa0";
    const std::string pasted = filter(replaced(log, " ", no_break_space), arguments).out;
    EXPECT_EQ(replaced(pasted, no_break_space, " "), named);
    for (const char* form :
         {"$1\r\n", "Dec 25 10:00:01 me@host shop[12]: $1\n", "[  12.345678] $1\n",
          "2027-01-02T15:31:12.710337Z stderr F $1\n", "shop-1  | $1\n", "[pod/shop-7d9/shop] $1\n",
          "\x1b[31m$1\x1b[0m\n", "$1#012", "$1\\n", "{\"log\":\"$1\\n\",\"stream\":\"stderr\"}\n",
          "{\"MESSAGE\":\"$1\"}\n"}) {
      const std::string expected = replaced(named, "(.*)\n", form);
      EXPECT_EQ(filter(replaced(log, "(.*)\n", form), arguments).out, expected);
      EXPECT_EQ(filter(expected, arguments).out, expected);
    }
  }

  const std::string source;
  const Workspace workspace;
};

/// The parameter is flags for the linker.
class Layouts : public LogForms, public WithParamInterface<Words> {};

TEST_P(Layouts, OffsetsAreReadWithTheProgramOrOnlyItsDebugFile) {
  if (GetParam().front().starts_with("-fuse-ld="))
    REQUIRE_TOOL("ld." + GetParam().front().substr(sizeof "-fuse-ld"));
  for (const char* placement : {"-pie", "-no-pie"}) {
    const std::string program = build("my shop [2]", GetParam() + Words{placement});
    const std::string folder = split(program, "my shop [2].debug");
    for (const std::string form : {"old", "new", "systemd", "offsets"}) {
      SCOPED_TRACE(form + " " + placement);
      const std::string log = output_of({program, "null", form});
      if (log.empty()) continue;  // The kernel's lines are those of x86-64.
      EXPECT_THAT(filter(log, {"--exe", program, "--debug-dir", folder}).out,
                  names("fault", "*target = 1"));
      const std::string moved = replaced(log, " in /.*/my", " in /gone/my");
      const std::string named = filter(moved, {"--debug-dir", folder}).out;
      EXPECT_THAT(named, names("fault", "*target = 1"));
      if (lines_of(log).size() > 1) {
        EXPECT_THAT(named, names("main", "fault(arguments"));
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Layouts,
                         Values(Words{"-fuse-ld=bfd"}, Words{"-fuse-ld=gold"},
                                Words{"-fuse-ld=lld"}, Words{"-fuse-ld=mold"},
                                Words{"-Wl,-z,noseparate-code"},
                                Words{"-Wl,-z,max-page-size=0x200000"}));

#ifdef __x86_64__
using Kernel = LogForms;

TEST_F(Kernel, EachKindOfTrapIsNamed) {
  const std::string program = build("shop");
  for (const auto& [kind, text] : {std::pair{"divide", "getpid() / zero"},
                                   {"opcode", "__builtin_trap"},
                                   {"breakpoint", "(\"int3\")"},
                                   {"protection", "*target = 1"}}) {
    const Outcome outcome = filter(output_of({program, kind, "old"}), {"--exe", program});
    EXPECT_THAT(outcome.out, AllOf(StartsWith("traps: "), names("fault", text)));
    EXPECT_EQ(outcome.err, "");
  }
  const std::string log = output_of({program, "null", "new"});
  expect_same_behind_prefixes(replaced(log, "\n", " likely on CPU 1 (core 1, socket 0)\n"),
                              {"--exe", program});
}

TEST_F(Kernel, ADoubtfulFileNamesNothing) {
  const std::string program = build("one/shop");
  const std::string log = output_of({program, "null", "old"});
  expect_refused(log, {"--exe", build("larger/shop", {"-DPADDING"})}, "is not the build");
  EXPECT_THAT(filter(log, {"--debug-dir", workspace.root()}).out, names("fault", "*target = 1"));
  expect_refused(log, {"--exe", build("other")}, "cannot find a file called shop");
  build("twin/shop", {"-Wl,--build-id=0x1234567812345678"});
  expect_refused(log, {"--debug-dir", workspace.root()}, "fit the log");
  expect_refused(output_of({program, "fetch", "old"}), {"--exe", program}, "is not code");
}

TEST_F(Kernel, ThisMachinesLibrariesAreUsedOnlyOnRequest) {
  const std::string log = output_of({build("shop"), "library", "new"});
  EXPECT_THAT(filter(log), AllOf(Field(&Outcome::out, log),
                                 Field(&Outcome::err, HasSubstr("called libc.so.6"))));
  EXPECT_THAT(filter(log, {"--sysroot", "/"}).out, ContainsRegex("=> .*strlen"));
}
#endif

using Coredump = LogForms;

TEST_F(Coredump, BuildIdsLeadToFilesOfAnyNameAndEndWithTheirProcess) {
  const std::string program = build("shop", {"-no-pie", "-Wl,--build-id=0x0123456789abcdef"});
  const std::string frames = output_of({program, "null", "systemd"});
  const Words arguments = {"--debug-dir", split(program, "other name")};
  for (const std::string module : {"Module shop with build-id 0123456789abcdef\n",
                                   "Found module shop with build-id: 0123456789abcdef\n",
                                   "Module shop from deb shop, build-id=0123456789abcdef\n"}) {
    EXPECT_THAT(filter(module + frames, arguments).out,
                AllOf(names("fault", "*target = 1"), names("main", "fault(arguments")));
    expect_refused(module + "Process 13 (shop) of user 0 dumped core.\n" + frames, arguments,
                   "cannot find a file called shop");
  }
  const std::string module = "Module shop with build-id 0123456789abcdef\n";
  expect_same_behind_prefixes(module + frames, arguments);
  expect_refused(module + frames, {"--exe", build("new/shop", {"-no-pie"})}, "build ID");
}

TEST_F(Coredump, ABuildIdMayLeadToOnlyAnIndex) {
  for (const std::string kind : {"-pie", "-no-pie"}) {
    const std::string program = build("shop", {kind, "-Wl,--build-id=0x0123456789abcdef"});
    const std::string log =
        "Module shop with build-id 0123456789abcdef\n" + output_of({program, "null", "systemd"});
    output_of({staged_path("bin/unspool"), "index", program});
    fs::remove(program);
    EXPECT_THAT(filter(log, {"--debug-dir", workspace.root()}).out,
                AllOf(names("fault", "*target = 1"), names("main", "fault(arguments")));
  }
}

TEST_F(Coredump, APathIsFollowedAndANameMustAgree) {
  const std::string program = build("shop");
  const std::string log =
      replaced(output_of({program, "null", "systemd"}), "\\(shop ", "(" + program + " ");
  EXPECT_THAT(filter(replaced(log, "(#0 .*) n/a", "$1 fault")).out, names("fault", "*target = 1"));
  expect_refused(replaced(log, "(#0 .*) n/a", "$1 main"), {}, "is not the build");
}

class Traces : public LogForms {
 protected:
  Traces() : LogForms("traces.cpp") {}

  static bool has_header(const std::string& name) { return fs::exists("/usr/include/" + name); }

  const Matcher<std::string> names_fault = names("shop::Cart<int>::add()", "*target = getpid");
  const Matcher<std::string> names_outer_callers =
      AllOf(names("shop::order()", "  pay();"), names("main", "shop::order();"));
  const Matcher<std::string> names_callers =
      AllOf(names("shop::pay()", "Cart<int>::add();"), names_outer_callers);
};

TEST_F(Traces, GlogsAreNamed) {
  REQUIRE(has_header("glog/logging.h"), "glog is not installed");
  for (const char* placement : {"-pie", "-no-pie"}) {
    SCOPED_TRACE(placement);
    const Words flags = {"-DGLOG", "-DGLOG_USE_GLOG_EXPORT", placement};
    const std::string program = build("shop", flags, {"-lglog"});
    const Words arguments = {"--exe", workspace.path("shop.full")};
    fs::copy(program, arguments[1], fs::copy_options::overwrite_existing);

    // Each run is at another address.
    const std::string log = run({program}).err;
    const std::string check = run({program, "check"}).err;
    EXPECT_THAT(filter(log + check, arguments).out,
                AllOf(names_fault, names_callers, names("shop::Cart<int>::add()", "CHECK(")));
    expect_same_behind_prefixes(log, arguments);
    EXPECT_THAT(filter(replaced(replaced(log, "<", "\\u003c"), ">", "\\u003e"), arguments).out,
                names_fault);
    expect_refused(log, {}, "see --exe");
    expect_refused(check, {"--exe", build("other", flags + Words{"-DPADDING"}, {"-lglog"})},
                   "is not the build");

    output_of({"strip", program});
    EXPECT_THAT(filter(run({program}).err, arguments).out, AllOf(names_fault, names_callers));
    EXPECT_THAT(filter(run({program, "deleted"}).err, arguments).out,
                AllOf(names_fault, names_callers));
  }
}

TEST_F(Traces, ALoggedNameIsComparedHoweverItWasDemangled) {
  REQUIRE(has_header("glog/logging.h"), "glog is not installed");
  const std::string program =
      build("shop", {"-DGLOG", "-DGLOG_USE_GLOG_EXPORT", "-no-pie"}, {"-lglog"});
  const std::string log = run({program}).err;
  for (const std::string form : {"int shop::NAME<a::B<(c)1> >(int) const", "shop::~NAME()",
                                 "(anonymous namespace)::shop::NAME[abi:cxx11]() [clone .cold]"}) {
    SCOPED_TRACE(form);
    const auto filter_with = [&](const char* name) {
      return filter(replaced(log, "shop::pay.*", replaced(form, "NAME", name)), {"--exe", program});
    };
    EXPECT_THAT(filter_with("pay").out, names_callers);
    EXPECT_THAT(filter_with("lend").out, Not(HasSubstr("=> shop::pay")));
  }
}

TEST_F(Traces, AbseilsAreNamed) {
  REQUIRE(has_header("absl/debugging/symbolize.h"), "Abseil is not installed");
  for (const char* placement : {"-pie", "-no-pie"}) {
    const std::string program =
        build("shop", {"-std=c++20", "-DABSEIL", "-fno-omit-frame-pointer", placement},
              {"-labsl_failure_signal_handler", "-labsl_symbolize"});
    for (const char* mode : {"named", "raw"}) {
      const std::string log = run({program, mode}).err;
      EXPECT_THAT(filter(log, {"--exe", program}).out, names_fault);
    }
    expect_same_behind_prefixes(run({program}).err, {"--exe", program});
  }
}

TEST_F(Traces, BoostsAreNamed) {
  REQUIRE(has_header("boost/stacktrace.hpp"), "Boost is not installed");
  for (const Words& flags : {Words{"-no-pie"}, Words{"-static"}}) {
    const std::string program = build("shop", flags, {"-ldl"});
    EXPECT_THAT(filter(run({program}).err, {"--exe", program}).out, names_callers);
  }
  const std::string program = build("shop", {"-pie"}, {"-ldl"});
  const std::string log = run({program}).err;
  // The later frames show where the program is.
  EXPECT_THAT(filter(log).out, AllOf(names_callers, HasSubstr(" shop::Cart<int>::add() at ")));
  expect_same_behind_prefixes(log, {});
  expect_refused(log, {"--exe", build("new/shop", {"-pie", "-DPADDING"}, {"-ldl"})},
                 "is not the build");
}

TEST_F(LogForms, ATraceMayBeginWithTheFaultingInstruction) {
  const std::string program = build("shop", {"-no-pie"});
  const std::string frames = output_of({program, "null", "systemd"});
  const Words arguments = {"--exe", workspace.path("shop-1.2")};
  fs::copy(program, arguments[1]);
  const char* frame = ".*#([0-9]) +0x0*([0-9a-f]+) n/a \\(shop .*";
  for (const char* form : {"    @           0x$2  (unknown)", "#$1 0x$2 n/a (shop + 0x$2)"}) {
    EXPECT_THAT(filter(replaced(frames, frame, form), arguments).out,
                AllOf(names("fault", "*target = 1"), names("main", "fault(arguments")));
  }
}

TEST_F(LogForms, OtherTextIsNeitherNamedNorWarnedOf) {
  const std::string program = build("shop", {"-no-pie"});
  const std::string frame = lines_of(output_of({program, "null", "systemd"})).at(1);
  const std::string address = replaced(frame, ".* 0x0*([0-9a-f]+) n/a.*", "0x$1");
  std::string text = replaced(
      "object @ ADDRESS freed\n    @ ADDRESS 12 bytes\n    @ ADDRESS\n1: 8 [1: 8] @ ADDRESS 0x1\n"
      "buffer @           ADDRESS size\n#1  ADDRESS in main (argc=1) at a.c:3\n"
      "order 1# ADDRESS in stock\n 1# main in ./shop\n 2# main at /src/shop.c:3\n"
      " 3# 0x0000000000401136 at /src/shop.c:3\nModule shop with build-id none\n"
      "segfault at 0 ip 0 sp 7ffc error 14\npeer ip:10 sp:2 in shop[1+2]\n",
      "ADDRESS", address);
  for (const char* piece :
       {"@ 0x1 ", "#1 0x1 a (", " ip:1 sp:1 error:0 in [", "Module ", "1# 0x"}) {
    for (int count = 0; count < 40000; ++count) text += piece;
    text += '\n';
  }
  for (const Words& arguments : {Words{}, Words{"--exe", program}}) {
    const Outcome outcome = filter(text, arguments);
    EXPECT_TRUE(outcome.out == text) << outcome.out.substr(0, 1000);
    EXPECT_EQ(outcome.err, "");
  }
}

}  // namespace
}  // namespace unspool::testing
