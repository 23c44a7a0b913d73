#include "report/print.hpp"

#include <gmock/gmock.h>

#include <map>
#include <random>

#include "report/folding.hpp"
#include "report/grouping.hpp"
#include "report/written.hpp"

namespace unspool::report {
namespace {

using namespace ::testing;

using Trace = std::vector<unwind::TraceEntry>;

unwind::TraceEntry caller(Address address) { return {unwind::FrameAddress::after_call(address)}; }

std::string text_of(const Report& report, const TextOptions& options = {}) {
  symbolize::Symbolizer symbolizer;
  resolve::ModuleResolver resolver = report.resolver(symbolizer);
  return testing::written([&](Writer& out) { print_text(out, report, resolver, options); });
}

TEST(Folding, RunsAddUpToTheTraceAndLeaveLittleOfARecursion) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    Trace trace;
    const auto add = [&](size_t count) {
      while (count-- > 0) trace.push_back(caller(random() % 4));
    };
    const size_t turn = 1 + random() % 40;
    add(random() % 10 + turn);
    for (size_t count = 2000; count-- > 0;) trace.push_back(trace[trace.size() - turn]);
    add(random() % 10);

    Trace unfolded;
    size_t shown = 0;
    for_each_run({.trace = trace}, nullptr, [&](const report::Run& run) {
      shown += run.entries.size();
      for (uint64_t count = 0; count <= run.repeats; ++count) {
        unfolded.insert(unfolded.end(), run.entries.begin(), run.entries.end());
      }
    });
    ASSERT_TRUE(unfolded == trace) << round;
    ASSERT_LT(shown, 20 + 3 * turn) << round;
  }
}

TEST(Text, ALongStackWithNoPatternKeepsBothEnds) {
  Trace trace;
  for (Address address = 1; address <= 10000; ++address) trace.push_back(caller(address));
  const Thread thread{.id = 1, .trace = trace};
  EXPECT_THAT(text_of({.threads = {&thread, 1}}),
              AllOf(HasSubstr("#383 0x180 in ?? [not in any module]\n"
                              "      ... 9,488 frames not shown\n  #9872 0x2691 in"),
                    EndsWith("#9999 0x2710 in ?? [not in any module]\n")));
}

TEST(Text, AProcessThatDidNotCrashHasItsThreadsGrouped) {
  const Trace trace = {caller(0x10)};
  const Thread threads[] = {{.id = 1, .name = "a\033", .trace = trace},
                            {.id = 2, .stop = unwind::StopReason::corrupt_stack},
                            {.id = 3, .name = "b", .trace = trace},
                            {.id = 4, .name = "b", .trace = trace}};
  EXPECT_EQ(text_of({.process_id = 1, .process_name = "p", .threads = threads, .truncated = true}),
            "p (pid 1): 4 threads\n"
            "warning: the core file is truncated\n\n"
            "Threads 1 \"a\\x1b\", 3-4 \"b\" (3 with the same stack)\n"
            "  #0  0x10 in ?? [not in any module]\n\n"
            "Thread 2\n"
            "      stopped: the stack is corrupt\n");
}

TEST(Text, APoolIsNamedOnceThoughOtherProcessesTookIDsInBetween) {
  const auto title_of = [](const std::vector<std::string_view>& names, bool is_full = false) {
    std::vector<Thread> threads;
    threads.reserve(names.size());
    for (const std::string_view name : names)
      threads.push_back({.id = 10 + 2 * static_cast<int>(threads.size()), .name = name});
    const std::string text = text_of({.threads = threads}, {.is_full = is_full});
    return text.substr(text.find("\nThreads ") + 1);
  };
  EXPECT_EQ(title_of({"a", "a", "b", "b"}),
            "Threads 10, 12 \"a\", 14, 16 \"b\" (4 with the same stack)\n");
  EXPECT_EQ(title_of({"a", "a", "a", "a", "a", "a"}),
            "Threads 10, 12, 14, 16, ... \"a\" (6 with the same stack)\n    and 18, 20 \"a\"\n");
  EXPECT_EQ(title_of({"a", "a", "a", "a", "b"}),
            "Threads 10, 12, 14, 16 \"a\", ... (5 with the same stack)\n    and 18 \"b\"\n");
  EXPECT_EQ(title_of({"", "", "a", ""}),
            "Threads 10, 12 \"\", 14 \"a\", 16 (4 with the same stack)\n");
  EXPECT_EQ(title_of({"", "a", "a", "a", "a"}, true),
            "Threads 10, 12 \"a\", 14 \"a\", 16 \"a\", 18 \"a\" (5 with the same stack)\n");
}

TEST(Text, AnnotationsOfThreadsWithOneStackAreMergedAndBounded) {
  std::vector<std::string> requests(20);
  std::vector<std::array<Annotation, 2>> annotations;
  annotations.reserve(requests.size());
  std::vector<Thread> threads;
  for (int id = 1; std::string& request : requests) {
    request = std::to_string(100 + id);
    annotations.push_back({{{"request", request}, {"#0", "all"}}});
    threads.push_back({.id = id++, .annotations = annotations.back()});
  }
  EXPECT_THAT(text_of({.threads = threads}),
              AllOf(HasSubstr("stack)\n  \\x230: all\n  request: 101 (thread 1)\n  request: 102"),
                    EndsWith("116 (thread 16)\n    and 4 more annotations; --full shows them\n")));
}

TEST(Text, AnotherFilesTruncationDoesNotHideTheCores) {
  const std::string_view warning = "/lib/a.so: the file is truncated";
  EXPECT_THAT(text_of({.truncated = true, .warnings = {&warning, 1}}),
              EndsWith("\nwarning: the core file is truncated\n"
                       "warning: /lib/a.so: the file is truncated\n"));
}

TEST(Grouping, JoinsJustTheThreadsThatWouldPrintAlike) {
  const Trace traces[] = {{},
                          {caller(1)},
                          {{unwind::FrameAddress::interrupted_at(1)}},
                          {{.address = caller(1).address, .guessed = true}},
                          {caller(1), caller(2)},
                          {caller(1), caller(3)}};
  const Cause cause;
  std::mt19937 random(1);
  std::vector<Thread> threads;
  std::vector<std::vector<int>> expected;
  std::map<uint32_t, size_t> group_of_kind;
  for (int id = 0; id < 2000; ++id) {
    const uint32_t kind = random() % (std::size(traces) << 4);
    const bool has_crashed = random() % 100 == 0;
    threads.push_back({.id = id,
                       .cause = has_crashed ? &cause : nullptr,
                       .trace = traces[kind >> 4],
                       .gap = {kind & 1, kind & 2},
                       .stop = static_cast<unwind::StopReason>(kind & 4),
                       .problem = (kind & 8) != 0 ? "stuck" : ""});
    const size_t group = has_crashed
                             ? expected.size()
                             : group_of_kind.try_emplace(kind, expected.size()).first->second;
    if (group == expected.size()) expected.emplace_back();
    expected[group].push_back(id);
  }
  std::vector<std::vector<int>> found;
  Groups(threads).for_each([&](std::span<const Thread* const> group) {
    found.emplace_back();
    for (const Thread* thread : group) found.back().push_back(thread->id);
  });
  EXPECT_EQ(found, expected);
}

TEST(Text, FramesAreRawOnceTheGuardRefuses) {
  const auto too_late = [](FunctionRef<void()>) -> Status {
    return Error{ErrorKind::too_large, "out of time"};
  };
  const Trace trace = {caller(0x1234)};
  const Thread thread{.trace = trace};
  const process::Module module{.range = {0x1000, 0x2000}, .bias = 0x1000, .path = "/lib/a.so"};
  const Report report{.threads = {&thread, 1}, .modules = {&module, 1}};
  symbolize::Symbolizer symbolizer;
  resolve::ModuleResolver resolver = report.resolver(symbolizer, too_late);
  EXPECT_THAT(testing::written([&](Writer& out) { print_text(out, report, resolver); }),
              EndsWith("  #0  0x1234 in ?? (/lib/a.so+0x234) [out of time]\n"));
}

TEST(Cause, OnlyAFaultAtTheStacksEndIsAnOverflow) {
  constexpr Address sp = 0x7000'0000'0000;
  const auto is_overflow = [](Address address, bool sp_is_readable, Address frames_end = 0) {
    siginfo_t info{};
    info.si_signo = SIGSEGV;
    info.si_code = SEGV_MAPERR;
    info.si_addr = to_pointer(address);
    return cause_of(info,
                    {.sp = sp, .sp_is_readable = sp_is_readable, .inner_frames_end = frames_end})
        .stack_overflow;
  };
  EXPECT_TRUE(is_overflow(sp - 8, true));
  EXPECT_TRUE(is_overflow(sp + 100'000, false));
  EXPECT_FALSE(is_overflow(sp + 4096, true)) << "a buffer overrun past the top";
  EXPECT_FALSE(is_overflow(0, false));
  EXPECT_TRUE(is_overflow(sp + 100'000, true, sp + 200'000)) << "a frame that spans the guard page";
  EXPECT_FALSE(is_overflow(sp + 300'000, true, sp + 200'000));
}

TEST(Cause, OnlyAPageFaultIsCalledANullPointer) {
  const auto words_for = [](int signal, int code, Address address) {
    siginfo_t info{};
    info.si_signo = signal;
    info.si_code = code;
    info.si_addr = to_pointer(address);
    return testing::written([&](Writer& out) { print_cause(out, cause_of(info, {.pc = 1})); });
  };
  EXPECT_EQ(words_for(SIGSEGV, SEGV_MAPERR, 0), "SIGSEGV, access to address 0x0 (null pointer)");
  EXPECT_EQ(words_for(SIGBUS, BUS_ADRALN, 0), "SIGBUS, misaligned access");
  EXPECT_EQ(words_for(SIGSEGV, 9, 0x5000),
            "SIGSEGV, access to address 0x5000 (memory tag mismatch)");
  EXPECT_THAT(words_for(SIGSEGV, 8, 0), StartsWith("SIGSEGV, memory tag mismatch (found late"));
  EXPECT_THAT(words_for(SIGSEGV, 10, 0), StartsWith("SIGSEGV, control protection fault"));
  EXPECT_EQ(words_for(SIGSEGV, 99, 0), "SIGSEGV, invalid memory access");
}

}  // namespace
}  // namespace unspool::report
