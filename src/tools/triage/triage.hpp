#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tools/debug_files.hpp"
#include "tools/triage/group.hpp"

// Sorts saved reports and cores by bug. Start here: `InputFiles` lists the files,
// `for_each_report_in` reads one, `signature_of` says which bug a report shows, and a `Group` sums
// up the reports of one bug.

namespace unspool::tools::triage {

struct Skipped {
  std::string file;
  std::string problem;

  auto operator<=>(const Skipped&) const = default;
};

struct Findings {
  uint64_t report_count = 0;
  /// The most frequent first, and then by signature.
  std::vector<Group> groups;
  std::set<Skipped> skipped;
  /// About debug files.
  std::set<std::string> warnings;
};

/// Reads all that is at or under `paths`, on all cores. Shows its progress on `terminal`, a
/// descriptor. Throws `InputError` only if a folder of `places` does not exist.
Findings examine(const std::vector<std::string>& paths, const FilePlaces& places,
                 std::optional<int> terminal = std::nullopt);

}  // namespace unspool::tools::triage
