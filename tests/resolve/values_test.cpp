// The values of variables, from every source of reports and every form of DWARF.

#include <csignal>
#include <nlohmann/json.hpp>

#include "crash/clock.hpp"
#include "every_way.hpp"
#include "inspect/core_report.hpp"
#include "known_values.hpp"
#include "report/print.hpp"
#include "support/tools.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;

std::string build_values(const Workspace& workspace, const Words& compiler) {
  return workspace.build("values",
                         compiler + Words{"-std=c++17", "-g", program_file("values.cpp")});
}

Outcome crash_of(const Words& options, const Words& command, const Words& environment = {}) {
  return run(Words{staged_path("bin/unspool"), "run"} + options + Words{"--"} + command,
             {environment});
}

struct Build {
  const char* name;
  Words compiler;
  /// What the compiler has left no way to.
  Words may_be_lost;
};

const Words lost_by_gcc = {"gone", "left"};
const Words lost_by_clang = {"price", "gone", "left", "computed", "base", "region"};

class Values : public TestWithParam<Build> {};

TEST_P(Values, AreRightOrMarkedAsLostInEveryReport) {
  const Workspace workspace;
  const std::string program = build_values(workspace, GetParam().compiler);
  for (const auto& [source, report] : reports_of(workspace, {program}, {.saves_stacks = true})) {
    SCOPED_TRACE(source);
    // There it has gone on to a call.
    const Words in_registers =
        source == "pid" || source == "dump" ? Words{"rate", "share", "count"} : Words{};
    EXPECT_THAT(lost_arguments_in(report), IsSubsetOf(GetParam().may_be_lost + in_registers));
    EXPECT_THAT(report, Not(ContainsRegex("hunter2|quoted|locals:|warning")));
  }
}

INSTANTIATE_TEST_SUITE_P(
    , Values,
    ::testing::Values(
        Build{"gcc", {"g++", "-O2"}, lost_by_gcc}, Build{"gcc_unoptimized", {"g++", "-O0"}, {}},
        Build{"gcc_4_types", {"g++", "-O2", "-gdwarf-4", "-fdebug-types-section"}, lost_by_gcc},
        Build{"gcc_5_types", {"g++", "-O2", "-fdebug-types-section", "-gz"}, lost_by_gcc},
        Build{"gcc_split", {"g++", "-O2", "-gsplit-dwarf"}, lost_by_gcc},
        Build{"gcc_4_split", {"g++", "-O2", "-gdwarf-4", "-gsplit-dwarf"}, lost_by_gcc},
        Build{"gcc_lto", {"g++", "-O2", "-flto"}, lost_by_gcc},
        Build{"clang", {"clang++", "-O2"}, lost_by_clang},
        Build{"clang_unoptimized", {"clang++", "-O0"}, {}},
        Build{"clang_4", {"clang++", "-O2", "-gdwarf-4"}, lost_by_clang},
        Build{"clang_split", {"clang++", "-O2", "-gsplit-dwarf"}, lost_by_clang}),
    [](const auto& row) { return row.param.name; });

TEST(ValuesInPackage, AreReadFromTheUnitsOwnPart) {
  for (const char* version : {"-gdwarf-4", "-gdwarf-5"}) {
    const Workspace workspace;
    const Words compile{"clang++", "-std=c++17", "-O2", "-g", version, "-gsplit-dwarf", "-c"};
    write_file(workspace.path("first.cpp"),
               "void g(); long f(long a) { g(); return a + 1; } void g() { asm(\"\"); }");
    const Words objects{workspace.build("first.o", compile + Words{"-fno-inline", "first.cpp"}),
                        workspace.build("values.o", compile + Words{program_file("values.cpp")})};
    const std::string program = workspace.build("values", Words{"clang++"} + objects);
    workspace.build("values.dwp", {"llvm-dwp", "first.dwo", "values.dwo"});
    std::filesystem::remove(workspace.path("values.dwo"));
    EXPECT_THAT(lost_arguments_in(crash_of({}, {program}).err), IsSubsetOf(lost_by_clang))
        << version;
  }
}

void expect_locals(const std::string& report, bool has_heap) {
  const std::string text = values_under(report, "with_text");
  EXPECT_THAT(text, HasSubstr(R"( small="short",)"));
  EXPECT_THAT(text, HasSubstr(R"( buffer="tab\there\x1b", numbers=[1, 2, 3], total=99)"));
  EXPECT_THAT(values_under(report, "in_pieces"),
              ContainsRegex("point=\\{x=5, y=(-6|<optimized out>)\\}"));
  EXPECT_THAT(text,
              HasSubstr(" -> {number=12, region=asia, flags=5, change=-3, place={...}, note="));
  if (!has_heap) {
    EXPECT_THAT(text, HasSubstr(" large=<not kept>"));
    return;
  }
  EXPECT_THAT(text, HasSubstr(R"( secret="hunter2", name="a \"quoted\" name that is long",)"));
  EXPECT_THAT(text, HasSubstr(R"( copy="view",)"));
  // gcc says that this one stays in the registers in which it came.
  EXPECT_THAT(text, ContainsRegex(R"( view=("view"|<optimized out>),)"));
  EXPECT_THAT(text, HasSubstr(" large=\"" + std::string(200, 'x') + "\"...,"));
}

class Locals : public TestWithParam<Words> {};

TEST_P(Locals, ShowTextAndSmallStructs) {
  const Workspace workspace;
  const std::string program = build_values(workspace, GetParam());
  for (const auto& [source, report] : reports_of(workspace, {program}, {"locals", true})) {
    SCOPED_TRACE(source + "\n" + report);
    expect_locals(report, source != "saved");
  }
}

INSTANTIATE_TEST_SUITE_P(, Locals,
                         ::testing::Values(Words{"g++", "-O2"},
                                           Words{"clang++", "-O2", "-gdwarf-4"},
                                           Words{"g++", "-O0", "-gdwarf-2"}));

class ValueOptions : public Test {
 protected:
  static const std::string& program() {
    static const Workspace workspace;
    static const std::string path = build_values(workspace, {"g++", "-O2"});
    return path;
  }

  std::string saved_report() const {
    return std::filesystem::directory_iterator(workspace_.path("saved"))->path();
  }

  Workspace workspace_;
};

TEST_F(ValueOptions, NoneShowsNone) {
  for (const auto& [source, report] : reports_of(workspace_, {program()}, {"none", true})) {
    EXPECT_THAT(report, HasSubstr(" in scalars(")) << source;
    EXPECT_EQ(values_under(report, "scalars"), "") << source;
  }
}

TEST_F(ValueOptions, TheFlagOverridesTheVariableAndABadOneIsNamed) {
  EXPECT_THAT(crash_of({}, {program()}, {"UNSPOOL_VALUES=locals"}).err, HasSubstr("hunter2"));
  EXPECT_THAT(crash_of({"--values", "arguments"}, {program()}, {"UNSPOOL_VALUES=locals"}).err,
              AllOf(HasSubstr("negative=-17"), Not(HasSubstr("hunter2"))));
  EXPECT_THAT(crash_of({}, {program()}, {"UNSPOOL_VALUES=all"}).err,
              AllOf(HasSubstr("ignoring UNSPOOL_VALUES=all"), HasSubstr("negative=-17")));
  for (const Words& command :
       {Words{"run", "--values", "all", "true"}, Words{"pid", "--values", "all", "1"},
        Words{"core", "--values", "all", "core"}, Words{"symbolize", "--values=all"}}) {
    const Outcome outcome = unspool(command);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr("expected none, arguments or locals, not all"));
  }
  EXPECT_THAT(unspool({"run", "--save-stacks", "true"}).err, HasSubstr("needs --report-dir"));
}

TEST_F(ValueOptions, TheFieldsOfTheOptionsCount) {
  write_file(workspace_.path("install.cpp"), R"(#include <unspool/crash.hpp>
const auto error = unspool::install_crash_handler({"saved", {}, 0, UNSPOOL_VALUES_LOCALS, true});)");
  const std::string linked = workspace_.build(
      "linked", {"g++", "-O2", "-g", program_file("values.cpp"), "install.cpp"}, unspool_flags());
  expect_locals(run({linked}, {{"UNSPOOL_VALUES=none"}, "", workspace_.root()}).err, true);
  EXPECT_THAT(unspool({"symbolize", saved_report()}).out, HasSubstr("negative=-17"));
}

TEST_F(ValueOptions, StacksAreSavedOnlyOnRequest) {
  crash_of({"--report-dir", workspace_.path("saved"), "--values", "locals"}, {program()});
  EXPECT_THAT(read_file(saved_report()), Not(ContainsRegex("\"stack\"|hunter2|negative")));
  const Outcome outcome = unspool({"symbolize", "--values", saved_report()});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("saved without --save-stacks"));
  EXPECT_EQ(values_under(outcome.out, "scalars"), "");
}

TEST_F(ValueOptions, AStrippedProgramsValuesComeLaterFromItsDebugFileAlone) {
  std::filesystem::create_directory(workspace_.path("symbols"));
  const std::string stripped = workspace_.path("stripped");
  output_of({"objcopy", "--only-keep-debug", program(), workspace_.path("symbols/values.debug")});
  output_of({"strip", "-o", stripped, program()});
  const Outcome crash =
      crash_of({"--report-dir", workspace_.path("saved"), "--save-stacks"}, {stripped});
  EXPECT_THAT(crash.err, Not(HasSubstr("negative")));
  std::filesystem::remove(stripped);
  const Words symbolize{"symbolize", "--debug-dir", workspace_.path("symbols")};
  const std::string text = unspool(symbolize + Words{"--values", saved_report()}).out;
  EXPECT_THAT(lost_arguments_in(text), IsSubsetOf(lost_by_gcc));

  // What it prints as JSON can be read again.
  const std::string json = unspool(symbolize + Words{"--json", saved_report()}).out;
  const nlohmann::json call = nlohmann::json::parse(json)["threads"][0]["frames"][2]["calls"][0];
  EXPECT_EQ(call["arguments"].dump(), R"([{"name":"gone","problem":"optimized out"}])");
  write_file(workspace_.path("named.json"), json);
  EXPECT_EQ(unspool(symbolize + Words{workspace_.path("named.json")}).out, text);
  EXPECT_THAT(unspool(symbolize + Words{"--json", "--values", "none", saved_report()}).out,
              AllOf(HasSubstr("\"calls\""), Not(ContainsRegex("\"(stack|arguments)\""))));
}

TEST_F(ValueOptions, AReportThatRunsOutOfTimeDropsValuesAndNoFrame) {
  symbolize::Symbolizer symbolizer;
  const auto core = std::make_unique<inspect::CoreReport>(symbolizer, process::FileSources(),
                                                          resolve::ValueLevel::arguments);
  const report::Report& report = **core->read(kernel_core(workspace_, {program()}).c_str());
  // The first value that is read uses up all the time.
  bool has_time = true;
  const auto guard = [&](FunctionRef<void()> work) {
    return has_time ? run_unguarded(work) : crash::out_of_time;
  };
  const auto guard_values = [&](FunctionRef<void()> work) {
    const Status status = guard(work);
    has_time = false;
    return status;
  };
  resolve::ModuleResolver resolver = report.resolver(symbolizer, guard, guard_values);
  FixedString<16384> out;
  report::print_text(out, report, resolver);
  const std::string text(out.view());
  EXPECT_THAT(
      text,
      ContainsRegex(
          "count=3\n.*\n +\\(values are left out: out of time\\)\n.* in jumping.* in main at "));
  EXPECT_THAT(text, Not(ContainsRegex("negative=|\\?\\?|out of time.*out of time")));
}

TEST_F(ValueOptions, TheLibraryWritesThemFromManyThreadsAtOnce) {
  write_file(workspace_.path("write.c"), R"(#include <fcntl.h>
#include <pthread.h>
#include <unspool/inspect.h>
static unspool_report* report;
static void* write_to(void* name) {
  unspool_report_write(report, creat(name, 0600), UNSPOOL_REPORT_TEXT);
  return 0;
}
int main(int count, char** words) {
  const unspool_inspect_options options = {.size = sizeof options, .values = UNSPOOL_VALUES_LOCALS};
  report = unspool_inspect_core(words[1], &options, 0);
  pthread_t threads[8];
  for (int index = 2; index < count; ++index) pthread_create(&threads[index], 0, write_to, words[index]);
  for (int index = 2; index < count; ++index) pthread_join(threads[index], 0);
})");
  const std::string writer =
      workspace_.build("write", {"gcc", "-pthread", "write.c"}, unspool_flags());
  const Words names{"a", "b", "c", "d"};
  output_of(Words{writer, kernel_core(workspace_, {program()})} + names,
            {.directory = workspace_.root()});
  for (const std::string& name : names) expect_locals(read_file(workspace_.path(name)), true);
}

TEST_F(ValueOptions, AStaticProgramHasThemToo) {
  const std::string program = build_values(workspace_, {"g++", "-O2", "-static"});
  Child child({staged_path("bin/unspool"), "run", "--values", "locals", program});
  ASSERT_TRUE(child.wait_for_output("registers:"));
  EXPECT_THAT(lost_arguments_in(child.err()), IsSubsetOf(lost_by_gcc));
  expect_locals(child.err(), true);
}

TEST(ValuesOfRust, AnEnumIsNotTakenForAnEmptyStruct) {
  REQUIRE_TOOL("rustc");
  const Workspace workspace;
  const std::string program = workspace.build("values", {"rustc", "-g", program_file("values.rs")});
  EXPECT_THAT(
      unspool({"core", "--values", "locals", kernel_core(workspace, {program})}).out,
      ContainsRegex(R"(choice=\{\.\.\.\}, wide=-0x400000000000000000\s+locals: nothing=\(\))"));
}

class OddFrames : public TestWithParam<const char*> {
 protected:
  Texts reports(const std::string& optimization, const std::string& kind,
                const Words& flags = {}) const {
    const std::string program = workspace_.build(
        "odd",
        Words{GetParam(), optimization, "-g", "-pthread", program_file("odd_values.c")} + flags);
    return crash_reports_of(workspace_, {program, kind}, {.saves_stacks = true});
  }

  /// C's functions have no parameters in their names.
  static std::string values_of(const std::string& report, const std::string& function) {
    return values_under(std::regex_replace(report, std::regex(" at /"), "( at /"), function);
  }

  Workspace workspace_;
};

TEST_P(OddFrames, AFrameThatASignalHasInterruptedHasAllItsRegisters) {
  for (const auto& [source, report] : reports("-O2", "handled"))
    EXPECT_EQ(values_of(report, "fault"), " place=0x0, number=41, real=0.5") << source << report;
}

TEST_P(OddFrames, ARegisterThatACallHasOverwrittenIsNotShown) {
  for (const auto& [source, report] : reports("-O2", "overwritten"))
    EXPECT_EQ(values_of(report, "doomed"), " code=<optimized out>") << source << report;
}

TEST_P(OddFrames, ASlotThatThePrologueHasYetToFillIsNotShown) {
  for (const auto& [source, report] : reports("-O0", "prologue"))
    EXPECT_THAT(values_of(report, "unborn"), StartsWith(" number=<its frame is not set up>"))
        << source << report;
}

#if defined(__x86_64__)
TEST_P(OddFrames, NoSlotIsCountedFromAStackPointerThatHasMoved) {
  const bool counts_from_sp = GetParam() == std::string("clang");
  for (const auto& [source, report] :
       reports("-O0", "epilogue", {"-fomit-frame-pointer", "-fno-stack-protector"})) {
    EXPECT_EQ(values_of(report, "overrun"),
              counts_from_sp ? " seven=<its frame is not set up>, eight=<its frame is not set up>"
                             : " seven=7, eight=8")
        << source << report;
  }
  for (const auto& [source, report] : reports("-O2", "pushed")) {
    EXPECT_THAT(values_of(report, "pushy"), ContainsRegex("seventh=(77|<)")) << source << report;
  }
}
#endif

TEST_P(OddFrames, BothEndsOfAnOverflowedStackHaveValues) {
  for (const auto& [source, report] : reports("-O2", "overflow")) {
    EXPECT_THAT(report, ContainsRegex("\n          depth=[0-9]{4,}\n")) << source;
    EXPECT_EQ(values_of(report, "begin_descent"), " ticket=8128") << source << report;
  }
}

TEST_P(OddFrames, ArgumentsAroundALargeFrameAreKept) {
  for (const auto& [source, report] : reports("-O0", "large"))
    EXPECT_EQ(values_of(report, "roomy"), " ticket=8128") << source << report;
}

INSTANTIATE_TEST_SUITE_P(, OddFrames, ::testing::Values("gcc", "clang"));

}  // namespace
}  // namespace unspool::testing
