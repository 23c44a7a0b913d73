#pragma once

#include <map>

#include "crash/subjects.hpp"

// Runs `unspool profile`, and reads its folded stacks.

namespace unspool::testing {

inline std::string sampling_source(const std::string& name) {
  return source_path("tests/sampling/programs/" + name);
}

/// The command for a case of programs/busy.c.
inline Words busy(const Words& arguments) {
  static const Workspace workspace;
  static const std::string path = workspace.build(
      "busy", {"gcc", "-O2", "-g", "-fomit-frame-pointer", "-pthread", sampling_source("busy.c")});
  return Words{path} + arguments;
}

class Folded {
 public:
  explicit Folded(const std::string& text) {
    for (const std::string& line : lines_of(text)) {
      const size_t space = line.rfind(' ');
      EXPECT_TRUE(
          counts_.emplace(line.substr(0, space) + ";", std::stoll(line.substr(space))).second);
    }
  }

  /// The samples whose stack has these parts in this order. A stack ends with a semicolon.
  int count(const Words& parts = {}) const {
    int sum = 0;
    for (const auto& [stack, samples] : counts_) {
      size_t at = 0;
      for (const std::string& part : parts) at = at == stack.npos ? at : stack.find(part, at);
      sum += at != stack.npos ? static_cast<int>(samples) : 0;
    }
    return sum;
  }

 private:
  std::map<std::string, int64_t> counts_;
};

struct Profiled : Folded {
  Outcome outcome;
};

inline Words profile_command(const Words& options, const Words& command) {
  return Words{unspool_command(), "profile"} + options + Words{"--"} + command;
}

inline Profiled profile(const Workspace& folder, const Words& command, const Words& options = {}) {
  const Outcome outcome = run(profile_command(Words{"-o", "stacks.folded"} + options, command),
                              {{}, "", folder.root()});
  return {Folded(read_file(folder.path("stacks.folded"))), outcome};
}

/// How many samples this much CPU time gives by default.
inline double samples_in(double milliseconds) {
  timespec tick{};
  clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
  return milliseconds / std::max(1000.0 / 149, static_cast<double>(tick.tv_nsec) / 1e6);
}

/// On a busy machine a signal may come some ticks late, and count for the next function.
inline auto is_about(double milliseconds) {
  const auto margin = static_cast<int>(samples_in(milliseconds) / 4 + 3);
  const auto expected = static_cast<int>(samples_in(milliseconds));
  return ::testing::AllOf(::testing::Ge(expected - margin), ::testing::Le(expected + margin));
}

}  // namespace unspool::testing
