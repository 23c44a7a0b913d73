#include <execinfo.h>
#include <fcntl.h>
#include <gmock/gmock.h>

#include <future>
#include <sstream>
#include <thread>
#include <unordered_set>
#include <unspool/stacktrace.hpp>

namespace unspool {
namespace {

using testing::ContainsRegex;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr unsigned capture_line = __LINE__ + 2;
[[gnu::always_inline]] inline stacktrace inlined_capture(size_t skip, size_t depth) {
  return stacktrace::current(skip, depth);
}

[[gnu::noinline]] stacktrace nested(int levels, size_t skip = 0, size_t depth = SIZE_MAX) {
  stacktrace trace = levels == 0 ? inlined_capture(skip, depth) : nested(levels - 1, skip, depth);
  asm volatile("" ::: "memory");
  return trace;
}

TEST(Stacktrace, StartsAtTheCallerAndShowsInlinedCalls) {
  const stacktrace trace = nested(0);
  EXPECT_EQ(trace.stop_reason(), UNSPOOL_STOP_END_OF_STACK);
  EXPECT_THAT(trace[0].description(), HasSubstr("inlined_capture"));
  EXPECT_THAT(trace[0].source_file(), EndsWith("stacktrace_test.cpp"));
  EXPECT_EQ(trace[0].source_line(), capture_line);

  const std::vector<frame> frames = trace.frames();
  EXPECT_TRUE(frames[0].inlined());
  EXPECT_FALSE(frames[1].inlined());
  EXPECT_THAT(frames[1].function(), HasSubstr("nested"));
  EXPECT_THAT(frames[1].module(), EndsWith("api_test"));
  EXPECT_EQ(frames[1].address(), trace[0].native_handle());
  EXPECT_EQ(frames.back().function(), "_start");
}

TEST(Stacktrace, SkipAndDepthSelectFrames) {
  const stacktrace whole = nested(3);
  const stacktrace part = nested(3, 1, 2);
  ASSERT_EQ(part.size(), 2U);
  EXPECT_TRUE(std::equal(part.begin(), part.end(), whole.begin() + 1));
  EXPECT_TRUE(nested(3, 0, 0).empty());
  EXPECT_TRUE(nested(3, SIZE_MAX).empty());
  EXPECT_EQ(nested(1500).size(), whole.size() + 1497);
}

TEST(Stacktrace, ComparesAndHashesByAddress) {
  std::vector<stacktrace> traces;
  for (const int levels : {1, 1, 2})
    traces.push_back(nested(levels, 0, static_cast<size_t>(levels) + 1));
  EXPECT_EQ(traces[0], traces[1]);
  EXPECT_LT(traces[1], traces[2]);
  EXPECT_EQ(std::unordered_set<stacktrace>(traces.begin(), traces.end()).size(), 2U);
  EXPECT_NE(std::hash<stacktrace>()(traces[1]), std::hash<stacktrace>()(traces[2]));
}

TEST(Stacktrace, PrintsOnAnyThread) {
  const auto print = [] {
    std::ostringstream out;
    out << nested(1);
    EXPECT_THAT(out.str(),
                ContainsRegex(
                    "#0 +0x[0-9a-f]+ in [^\n]*inlined_capture[^\n]* at [^\n]*stacktrace_test.cpp:" +
                    std::to_string(capture_line) + " \\[inlined\\]\n"));
  };
  const std::jthread other(print);
  print();
}

TEST(Stacktrace, IsMadeFromStoredAddresses) {
  const stacktrace trace = nested(2);
  const std::vector<uintptr_t> stored = trace.addresses();
  EXPECT_EQ(to_string(stacktrace::from_addresses(stored.data(), stored.size())), to_string(trace));
  const unspool_walk walk{.stop = UNSPOOL_STOP_CORRUPT_STACK};
  EXPECT_THAT(to_string(stacktrace::from_addresses(stored.data(), 1, &walk)), HasSubstr("corrupt"));

  void* pointers[64];
  const auto count = static_cast<size_t>(backtrace(pointers, 64));
  EXPECT_THAT(to_string(stacktrace::from_addresses(pointers, count)),
              HasSubstr("IsMadeFromStoredAddresses"));
}

TEST(PrintOptions, FoldAndShortenOnlyOnRequest) {
  std::packaged_task<stacktrace()> task([] { return nested(0); });
  task();
  const stacktrace trace = task.get_future().get();
  const std::string plain = to_string(trace);
  EXPECT_EQ(to_string(trace, {}), plain);
  EXPECT_THAT(plain, AllOf(HasSubstr("/invoke.h:"), Not(HasSubstr("frames of"))));

  EXPECT_THAT(
      to_string(trace, {.fold = true}),
      AllOf(ContainsRegex("\n +\\.\\.\\. [0-9]+ frames of the standard library \\([^\n]*\\)\n"),
            Not(HasSubstr("/invoke.h:")), EndsWith(plain.substr(plain.rfind("  #")))));
  EXPECT_THAT(to_string(trace, {.base_names = true}), HasSubstr(" at stacktrace_test.cpp:"));
  const auto has_long_line = ContainsRegex("[^\n]{241}");
  EXPECT_THAT(plain, has_long_line);
  EXPECT_THAT(to_string(trace, {.short_names = true}), Not(has_long_line));
}

TEST(PrintOptions, AFilterLeavesFramesOutAndMayThrow) {
  const stacktrace trace = nested(0);
  const auto is_on_stack = [](const frame& call) { return !call.inlined(); };
  EXPECT_THAT(to_string(trace, {.filter = is_on_stack}),
              AllOf(StartsWith("  #1  0x"), Not(HasSubstr("inlined")), HasSubstr("in _start")));
  EXPECT_THROW(to_string(trace, {.filter = [](const frame&) -> bool { throw std::bad_cast(); }}),
               std::bad_cast);

  const unspool_print_options later{.size = sizeof later, .flags = 1 << 20};
  EXPECT_EQ(unspool_print_with(-1, nullptr, 0, nullptr, &later), EINVAL);
}

TEST(Capture, SaysWhenTheBufferWasTooSmall) {
  uintptr_t addresses[64];
  unspool_walk walk;
  const size_t count = unspool_capture(addresses, 64, 0, &walk);
  EXPECT_EQ(unspool_capture(addresses, count, 0, &walk), count);
  EXPECT_EQ(walk.stop, UNSPOOL_STOP_END_OF_STACK);
  EXPECT_EQ(unspool_capture(addresses, count - 1, 0, &walk), count - 1);
  EXPECT_STREQ(unspool_stop_text(walk.stop), "no room for more frames");
  EXPECT_EQ(unspool_capture(nullptr, 0, 0, nullptr), 0U);
}

TEST(Print, ReportsAFailedWrite) {
  const uintptr_t address = 0x1234;
  const int full = open("/dev/full", O_WRONLY);
  EXPECT_EQ(unspool_print(full, &address, 1, nullptr), ENOSPC);
  close(full);
  EXPECT_EQ(unspool_format(
                &address, 1, nullptr, [](const char*, size_t, void*) { return 7; }, nullptr),
            7);
}

}  // namespace
}  // namespace unspool
