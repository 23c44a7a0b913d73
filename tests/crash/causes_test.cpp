#include <csignal>

#include "crash/subjects.hpp"

namespace unspool::testing {
namespace {

using namespace ::testing;

class Causes : public TestWithParam<Mode> {};
INSTANTIATE_TEST_SUITE_P(, Causes, Values(Mode::preloaded, Mode::linked), mode_name);

TEST_P(Causes, EachIsPutInWordsAndEndsTheProcessByItsOwnSignal) {
  const struct {
    const char* kind;
    int signal;
    std::string words;
  } cases[] = {
      {"write", SIGSEGV, "SIGSEGV, write to address 0x0 \\(null pointer\\)"},
      {"read", SIGSEGV,
       "SIGSEGV, read from address 0x10 \\(a member at offset 16 of a null pointer\\)"},
      {"read_only", SIGSEGV, "SIGSEGV, write to address 0x[0-9a-f]+ \\(not permitted\\)"},
      {"null_call", SIGSEGV, "SIGSEGV, call through a bad pointer to address 0x0 .null pointer."},
      {"wild_call", SIGSEGV,
       "SIGSEGV, call through a bad pointer to address 0x12345678000 .not m.*"},
      {"bus", SIGBUS, "SIGBUS, read from address 0x[0-9a-f]+ \\(past the end of a mapped file.*"},
      {"illegal", SIGILL, "SIGILL, illegal instruction"},
#ifdef __x86_64__
      {"divide", SIGFPE, "SIGFPE, integer division by zero or overflow"},
#endif
      {"trap", SIGTRAP, "SIGTRAP, breakpoint or trap instruction"},
      {"system_call", SIGSYS, "SIGSYS, system call [0-9]+ is not allowed"},
      {"abort", SIGABRT, "SIGABRT, aborted"},
      {"abort_in_catch", SIGABRT, "SIGABRT, aborted"},
      {"assert", SIGABRT, "SIGABRT, aborted: .*Assertion .sink == 42. failed\\."},
      {"free", SIGABRT, "SIGABRT, aborted: double free or corruption.*"},
      {"uncaught", SIGABRT, "SIGABRT, uncaught exception std::out_of_range: vector::_M_range.*"},
      {"noexcept", SIGABRT, "SIGABRT, uncaught exception std::out_of_range: vector::_M_range.*"},
      {"rethrow", SIGABRT, "SIGABRT, uncaught exception std::logic_error: late"},
      {"throw_int", SIGABRT, "SIGABRT, uncaught exception int"},
      {"throw_derived", SIGABRT, "SIGABRT, uncaught exception OutOfStock: no hats\\\\x1b\\[2J"},
      {"overflow", SIGSEGV, "SIGSEGV, stack overflow at address 0x[0-9a-f]+"},
      {"huge_frames", SIGSEGV, "SIGSEGV, stack overflow at address 0x[0-9a-f]+"},
  };
  for (const auto& expected : cases) {
    const Outcome outcome = crash(expected.kind, GetParam());
    SCOPED_TRACE(Message() << expected.kind << ": " << outcome);
    EXPECT_EQ(outcome.signal, expected.signal);
    EXPECT_EQ(report_count(outcome), 1U);
    EXPECT_THAT(
        lines_of(outcome.err),
        Contains(MatchesRegex("crashes[a-z-]* \\(pid [0-9]+\\) crashed: " + expected.words)));
    const std::string thread = thread_in(outcome.err, "(crashed)");
    EXPECT_THAT(thread, HasSubstr("in main at " + place_of("crashes.cpp", "call(kinds.at(")));
    EXPECT_THAT(thread, Not(AnyOf(HasSubstr("in unspool"), HasSubstr("stopped:"))));
  }
}

TEST_P(Causes, TheFaultingLineComesFirstWithItsSourceAndShortNames) {
  const Words lines = lines_of(thread_in(crash("write", GetParam()).err, "(crashed)"));
  ASSERT_GE(lines.size(), 6U);
  const std::string place = place_of("crashes.cpp", "the faulting store");
  EXPECT_THAT(lines[1], AllOf(StartsWith("  #0  0x"), EndsWith(" at " + place + " [inlined]")));
  EXPECT_EQ(lines[2], "          place=0x0");
  EXPECT_THAT(lines[3], HasSubstr("void poke(int* place) {"));
  EXPECT_EQ(lines[4], "        > " + place.substr(place.rfind(':') + 1) +
                          " |   *place = 1;  // the faulting store");
  EXPECT_THAT(
      lines[5],
      HasSubstr("in shop::add(std::string const&, std::map<int, std::vector<int>> const&)"));
}

TEST_P(Causes, AbortInsideFreeHasLines) {
  const std::string thread = thread_in(crash("free", GetParam()).err, "(crashed)");
  EXPECT_THAT(thread, ContainsRegex("in free_twice\\(\\) at [^\n]*crashes.cpp:[0-9]+"));
}

TEST_P(Causes, RecursionIsFoldedAndItsStartShown) {
  for (const char* kind : {"overflow", "deep_overflow"}) {
    const std::string thread = thread_in(crash(kind, GetParam()).err, "(crashed)");
    EXPECT_THAT(thread, ContainsRegex("      \\.\\.\\. repeated [0-9,]+,[0-9]{3} times\n"));
    EXPECT_THAT(thread, ContainsRegex("#[0-9]{6,} 0x[0-9a-f]+ in begin_recursion"));
    EXPECT_LT(functions_in(thread).size(), 14U) << thread;
    EXPECT_LT(lines_of(thread).size(), 30U) << thread;
  }
}

TEST_P(Causes, AWorkersMutualRecursionIsFolded) {
  const Outcome outcome = crash("worker_overflow", GetParam());
  EXPECT_EQ(outcome.signal, SIGSEGV);
  EXPECT_THAT(outcome.err, HasSubstr("stack overflow"));
  const std::string thread = thread_in(outcome.err, "\"worker\" (crashed)");
  EXPECT_THAT(thread, ContainsRegex("frames #[01] to #[12] repeated [0-9,]+ times"));
  EXPECT_THAT(functions_in(thread), IsSupersetOf({"ping", "pong", "begin_recursion"}));
  EXPECT_THAT(thread, Not(HasSubstr("in unspool")));
}

TEST_P(Causes, ASignalFromAnotherProcessNamesIt) {
  Child child(command_for("crashes.cpp", GetParam()) + Words{"wait"});
  ASSERT_TRUE(child.wait_for_output("ready"));
  kill(child.pid(), SIGBUS);
  const Outcome outcome = child.wait();
  EXPECT_EQ(outcome.signal, SIGBUS);
  EXPECT_THAT(outcome.err,
              HasSubstr("SIGBUS, sent by process " + std::to_string(getpid()) + " (crash_test)\n"));
}

}  // namespace
}  // namespace unspool::testing
