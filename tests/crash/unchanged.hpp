#pragma once

#include <map>

#include "crash/subjects.hpp"

// Compares what a program does alone, under `unspool run` and under `unspool profile`.

namespace unspool::testing {

using Files = std::map<std::string, std::string>;

struct Effects {
  Outcome outcome;
  Files files;
};

inline Effects run_in_fresh_folder(const Words& command, const Words& environment = {}) {
  const Workspace folder;
  Effects result = {run(command, {environment, "", folder.root(), std::chrono::seconds(60)}), {}};
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder.root())) {
    result.files[entry.path().lexically_relative(folder.root())] =
        entry.is_regular_file() ? read_file(entry.path()) : "";
  }
  return result;
}

inline Words under_unspool(const Words& command) {
  return Words{unspool_command(), "run", "--"} + command;
}

enum class Profiling : uint8_t { works, is_refused };

inline void expect_unchanged(const Words& command, Profiling profiling = Profiling::works) {
  const Effects alone = run_in_fresh_folder(command);
  ASSERT_EQ(alone.outcome.status, 0) << "fails even alone, with " << alone.outcome;
  ASSERT_NE(alone.outcome.out, "") << "does nothing alone";
  const auto expect_as_alone = [&](const Effects& other) {
    EXPECT_EQ(other.outcome.status, 0);
    EXPECT_EQ(other.outcome.out, alone.outcome.out);
    EXPECT_EQ(other.outcome.err, alone.outcome.err);
    EXPECT_EQ(other.files, alone.files);
  };
  expect_as_alone(run_in_fresh_folder(under_unspool(command)));
  if (profiling == Profiling::is_refused) return;

  SCOPED_TRACE("under unspool profile");
  const Workspace apart;
  Effects profiled = run_in_fresh_folder(
      Words{unspool_command(), "profile", "-o", apart.path("stacks.folded"), "--"} + command);
  std::string& errors = profiled.outcome.err;
  ASSERT_THAT(errors, ::testing::EndsWith("unspool: wrote " + apart.path("stacks.folded") + "\n"));
  errors.resize(errors.rfind("unspool: ", errors.rfind(" lost sample")));
  // The summary may follow a warning about the program's debug information.
  errors.resize(std::min(errors.size(), errors.find("unspool: warning: ")));
  expect_as_alone(profiled);
}

}  // namespace unspool::testing
