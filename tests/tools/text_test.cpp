#include <fcntl.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <sstream>
#include <string>
#include <vector>

#include "base/system.hpp"
#include "base/writer.hpp"
#include "report/written.hpp"
#include "support/workspace.hpp"
#include "symbolize/symbolizer.hpp"
#include "tools/logs/log_filter.hpp"
#include "tools/problems.hpp"
#include "tools/profile/print.hpp"
#include "tools/profile/report_stacks.hpp"
#include "tools/text_input.hpp"

extern "C" int logged_function(int number) { return number * 3 + 1; }

namespace unspool::tools {
namespace {

using namespace ::testing;

class LogFilterTest : public Test {
 protected:
  /// A frame in `logged_function`, as glibc writes it.
  static std::string frame_in(const std::string& module) {
    std::ostringstream out;
    out << module << "(logged_function+0x4) [0x" << std::hex
        << reinterpret_cast<Address>(&logged_function) + 4 << ']';
    return out.str();
  }

  static std::string filtered(LogFilter& with, const std::string& line) {
    return testing::written([&](Writer& out) { with.filter(line, out); });
  }

  const std::filesystem::path self = std::filesystem::read_symlink("/proc/self/exe");
  symbolize::Symbolizer symbolizer;
  std::vector<std::string> warnings;
  const Warn warn = [this](const std::string& message) { warnings.push_back(message); };
  LogFilter filter{symbolizer, "", {}, nullptr, warn};
};

TEST_F(LogFilterTest, NamesAFrameOnceAndKeepsTheRest) {
  const std::string start = "E1 \xff " + frame_in(self);
  const std::string once = filtered(filter, start + " tail\r\n");
  EXPECT_THAT(once, AllOf(StartsWith(start + " => logged_function"), EndsWith(" tail\r\n")));
  EXPECT_EQ(filtered(filter, once), once);
  EXPECT_EQ(filtered(filter, "[0x7f001000] worker started\n"), "[0x7f001000] worker started\n");
  filter.finish("log");
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(LogFilterTest, FindsAModuleThatHasMoved) {
  const std::string name = self.filename();
  LogFilter by_folder(symbolizer, "", {self.parent_path()}, nullptr, warn);
  EXPECT_THAT(filtered(by_folder, frame_in("/gone/" + name)), HasSubstr("=> logged_function"));
  LogFilter by_root(symbolizer, self.parent_path(), {}, nullptr, warn);
  EXPECT_THAT(filtered(by_root, frame_in('/' + name)), HasSubstr("=> logged_function"));
  LogFilter by_program(symbolizer, "", {}, symbolizer.open(self.c_str()).value_or(nullptr), warn);
  EXPECT_THAT(filtered(by_program, frame_in("worker: idle")), HasSubstr("=> logged_function"));
}

TEST_F(LogFilterTest, WarnsOnceOfEachProblem) {
  const std::string missing = frame_in("/gone/libshop.so");
  const std::string stale = self.string() + "(removed_function+0x4) [0x1004]";
  for (const std::string& line : {missing, missing, stale}) EXPECT_EQ(filtered(filter, line), line);
  filter.finish("first");
  filter.finish("second");
  EXPECT_THAT(warnings, ElementsAre(StartsWith("cannot read /gone/libshop.so"),
                                    StartsWith(self.string() + " is not the build that the log"),
                                    StartsWith("first has 3 frames, and none could be named")));
}

using TextInputTest = LogFilterTest;

TextInput input_of(const std::string& text) {
  const testing::Workspace workspace;
  testing::write_file(workspace.path("input"), text);
  return TextInput(workspace.path("input"));
}

TEST_F(TextInputTest, TellsReportsFromLogs) {
  const std::string sample =
      testing::read_file(testing::source_path("tests/crash/samples/version-1.json"));
  TextInput input = input_of("\xef\xbb\xbf\r\n" + sample + sample);
  ASSERT_TRUE(input.holds_reports());
  std::vector<int> ids;
  input.for_each_report([&](const report::Report& report) { ids.push_back(report.process_id); });
  EXPECT_THAT(ids, ElementsAre(4121, 4121));

  EXPECT_TRUE(input_of("{\"format\":\"unspool-report\"}\n").holds_reports());
  EXPECT_FALSE(input_of("{\"message\":\"unspool-report\"}\n").holds_reports());
  EXPECT_FALSE(input_of("{\"level\":1}\n" + sample).holds_reports());
  EXPECT_FALSE(input_of("").holds_reports());
}

TEST_F(TextInputTest, ALogPassesThroughWhole) {
  // It is longer than one read, and its last line has no ending.
  const std::string log =
      "\xef\xbb\xbfstart\n{\"format\": \"unspool-report\"}\n" + std::string(70000, 'x') + "\r\nend";
  TextInput input = input_of(log);
  ASSERT_FALSE(input.holds_reports());
  EXPECT_NO_THROW(input.require_utf8());
  // Not a StringWriter, which fails when it is flushed.
  const testing::Workspace workspace;
  const sys::File file(open(workspace.path("out").c_str(), O_WRONLY | O_CREAT, 0600));
  char buffer[256];
  DescriptorWriter out(file.descriptor(), buffer);
  input.filter_log(filter, out, warn);
  EXPECT_TRUE(out.flush());
  EXPECT_TRUE(testing::read_file(workspace.path("out")) == log);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("no other text before it")));
}

TEST_F(TextInputTest, RefusesUtf16AndAMissingFile) {
  for (const char* start : {"\xff\xfe{\0", "\xfe\xff\0{"}) {
    TextInput input = input_of(std::string(start, 4));
    EXPECT_FALSE(input.holds_reports());
    EXPECT_THAT([&] { input.require_utf8(); }, ThrowsMessage<InputError>(HasSubstr("UTF-16")));
  }
  EXPECT_THROW(TextInput("/gone/log"), InputError);
}

/// The modules have no files, so frames are named after them.
std::string folded(const std::vector<report::Thread>& threads) {
  const process::Module modules[] = {{.range = {0x1000, 0x2000}, .path = "/gone/in;ner"},
                                     {.range = {0x2000, 0x3000}, .path = "[vdso]"}};
  symbolize::Symbolizer symbolizer;
  Profile profile;
  ReportStacks stacks(profile, symbolizer);
  stacks.add({.process_name = "shop", .threads = threads, .modules = modules}, 0);
  return testing::written([&](Writer& out) { print_folded(out, CallTree(profile)); });
}

constexpr unwind::TraceEntry inner{unwind::FrameAddress::interrupted_at(0x1010)};
constexpr unwind::TraceEntry middle{unwind::FrameAddress::after_call(0x2010)};
constexpr unwind::TraceEntry outer{unwind::FrameAddress::after_call(0x9000)};

TEST(FoldedStacks, CountsStacksAndMarksThoseThatEndEarly) {
  const unwind::TraceEntry trace[] = {inner, middle, outer};
  EXPECT_EQ(folded({{.trace = trace},
                    {.name = "a;b", .trace = trace, .stop = unwind::StopReason::corrupt_stack},
                    {.name = "stuck", .problem = "the thread is stuck in the kernel"},
                    {.trace = trace}}),
            "a:b;[incomplete];[unknown];[vdso];[in:ner] 1\n"
            "shop;[unknown];[vdso];[in:ner] 2\n"
            "stuck;[incomplete] 1\n");
}

TEST(FoldedStacks, OnlyTheMiddleOfADeepStackIsCut) {
  std::vector<unwind::TraceEntry> trace(512, inner);
  trace.resize(1024, outer);
  std::string outer_half;
  std::string inner_half;
  for (int count = 0; count < 512; ++count) {
    outer_half += ";[unknown]";
    inner_half += ";[in:ner]";
  }
  EXPECT_EQ(folded({{.trace = trace}}), "shop" + outer_half + inner_half + " 1\n");
  trace.insert(trace.begin() + 512, middle);
  EXPECT_EQ(folded({{.trace = trace}}), "shop" + outer_half + ";[...]" + inner_half + " 1\n");
}

}  // namespace
}  // namespace unspool::tools
