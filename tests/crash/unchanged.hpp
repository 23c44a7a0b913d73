#pragma once

#include <map>

#include "crash/subjects.hpp"

// Compares what a program does alone and under `unspool run`.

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

inline void expect_unchanged(const Words& command) {
  const Effects alone = run_in_fresh_folder(command);
  ASSERT_EQ(alone.outcome.status, 0) << "fails even alone, with " << alone.outcome;
  ASSERT_NE(alone.outcome.out, "") << "does nothing alone";
  const Effects handled = run_in_fresh_folder(under_unspool(command));
  EXPECT_EQ(handled.outcome.status, 0);
  EXPECT_EQ(handled.outcome.out, alone.outcome.out);
  EXPECT_EQ(handled.outcome.err, alone.outcome.err);
  EXPECT_EQ(handled.files, alone.files);
}

}  // namespace unspool::testing
