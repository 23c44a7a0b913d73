#pragma once

#include <csignal>

#include "crash/subjects.hpp"

// What the tests of lost reports share.

namespace unspool::testing {

inline const std::string null_write = "SIGSEGV, write to address 0x0 (null pointer)";
inline const std::string overflow = "SIGSEGV, stack overflow";

/// Whether the crashed thread has these functions in this order, with any others between.
inline ::testing::AssertionResult crashed_in(const std::string& report, const Words& wanted) {
  auto next = wanted.begin();
  for (const std::string& function : functions_in(thread_in(report, "(crashed)"))) {
    if (next != wanted.end() && function == *next) ++next;
  }
  if (next == wanted.end()) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "no frame of " << *next << " in its place in\n" << report;
}

inline void expect_report(const Outcome& outcome, const std::string& cause, const Words& functions,
                          int signal = SIGSEGV) {
  EXPECT_EQ(outcome.signal, signal);
  ASSERT_EQ(report_count(outcome), 1U) << outcome;
  EXPECT_THAT(outcome.err, ::testing::HasSubstr(") crashed: " + cause));
  EXPECT_TRUE(crashed_in(outcome.err, functions));
}

class Subject {
 protected:
  Outcome run_here(const Words& command, const Words& environment = {}) const {
    return run(command, {environment, "", folder.root(), std::chrono::seconds(30)});
  }

  /// Runs a program with the handler, and expects the status and output that it gives alone.
  Outcome crash_as_alone(const std::string& source, const Words& arguments, Mode mode) const {
    const Outcome alone = run_here(Words{program(source)} + arguments);
    EXPECT_NE(alone.signal, 0) << "does not crash alone, but gives " << alone;
    Outcome outcome = run_here(command_for(source, mode) + arguments);
    EXPECT_EQ(outcome.status, alone.status);
    EXPECT_EQ(outcome.out, alone.out);
    return outcome;
  }

  /// ends_badly.c, with fragile_library.c last in its list of libraries, which sets that up first
  /// and tears it down last.
  Outcome crash_in_library(const std::string& moment, Mode mode) const {
    const Words gcc = {"gcc", "-O2", "-g", "-pthread"};
    const std::string library = folder.build(
        "libfragile.so", gcc + Words{"-shared", "-fPIC", program_source("fragile_library.c")});
    const bool is_linked = mode == Mode::linked;
    const Words flags = is_linked ? unspool_flags() + Words{"-DLINKED"} : Words{};
    const std::string subject = folder.build("subject", gcc + Words{program_source("ends_badly.c")},
                                             flags + Words{"-Wl,--no-as-needed", library});
    return run_here((is_linked ? Words{} : unspool_run) + Words{subject, moment});
  }

  const Words unspool_run = {unspool_command(), "run", "--"};
  Workspace folder;
};

/// What needs the wrappers around the C library, or to be there before `main`.
class PreloadedReport : public Subject, public ::testing::Test {
 protected:
  Outcome crash_of(const std::string& source, const Words& arguments) const {
    return crash_as_alone(source, arguments, Mode::preloaded);
  }
};

class Report : public Subject, public ::testing::TestWithParam<Mode> {
 protected:
  Outcome crash_of(const std::string& source, const Words& arguments) const {
    return crash_as_alone(source, arguments, GetParam());
  }

  void expect_raw_frames(const std::string& shortage) const {
    const Outcome outcome = run_here(command_for("exhausted.c", GetParam()) + Words{shortage});
    expect_report(outcome, null_write, {});
    const size_t first = outcome.err.find("  #0  0x");
    ASSERT_NE(first, std::string::npos) << outcome;
    // The program prints the address of the short function that faults.
    EXPECT_LT(std::stoull(outcome.err.substr(first + 6), nullptr, 16) -
                  std::stoull(outcome.out, nullptr, 16),
              32U);
    EXPECT_THAT(outcome.err, ::testing::HasSubstr("  #1  0x"));
  }
};

}  // namespace unspool::testing
