#pragma once

#include <gmock/gmock.h>

#include <csignal>

#include "support/process.hpp"
#include "support/toolchain.hpp"
#include "support/workspace.hpp"

// The programs of consumer/, and what each must print however it was linked.

namespace unspool::testing {

inline std::string consumer_source(const std::string& name) {
  return source_path("tests/package/consumer/" + name);
}

inline void expect_crash_report(const Outcome& outcome) {
  EXPECT_EQ(outcome.signal, SIGSEGV) << outcome;
  EXPECT_THAT(outcome.err, ::testing::HasSubstr("(null pointer)"));
  EXPECT_THAT(outcome.err, ::testing::ContainsRegex("#0 .* in poke at [^ ]*crashes.c:[0-9]+"));
  EXPECT_THAT(outcome.err, ::testing::ContainsRegex("in idle at [^ ]*crashes.c:[0-9]+"));
}

/// For programs/waits_for_abort.c.
inline void expect_abort_awaited_and_reported(const std::string& built) {
  const Outcome waited = run(on_target({built}));
  EXPECT_EQ(waited.status, 0) << waited;
  EXPECT_THAT(waited.out, ::testing::EndsWith("has received 6\n"));
  const Outcome aborted = run(on_target({built, "abort"}));
  EXPECT_EQ(aborted.signal, SIGABRT);
  EXPECT_THAT(aborted.err, ::testing::ContainsRegex("in main at [^ ]*waits_for_abort.c"))
      << aborted;
}

inline void expect_throw_site(const Outcome& outcome) {
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, ::testing::ContainsRegex("shop::pick\\(.* at [^ ]*throws.cpp:[0-9]+"));
}

/// A trace from a handler on the first thread, then one from a handler on another.
inline void expect_backtraces(const Outcome& outcome) {
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out,
              ::testing::ContainsRegex("\\(on_signal\\+.*\\(interrupted\\+.*\\(main\\+.*"
                                       "\\(on_signal\\+.*\\(interrupted\\+.*\\(on_thread\\+"));
}

}  // namespace unspool::testing
