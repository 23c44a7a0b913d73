#pragma once

#include <algorithm>
#include <vector>

#include "tools/triage/group.hpp"

// What the text and the JSON say alike.

namespace unspool::tools::triage {

inline constexpr size_t most_shown_values = 5;

/// Empty for a signature that is made of names.
constexpr std::string_view note_for(Basis basis) {
  switch (basis) {
    case Basis::names:
      break;
    case Basis::offsets:
      return "no debug files: grouped by build ID and offset, so each build has its own entry; "
             "name their folder with --debug-dir";
    case Basis::system_offsets:
      return "no frame is the program's: grouped by build ID and offset in system libraries";
    case Basis::nothing:
      return "no frame is in any module: grouped by the cause alone";
  }
  return "";
}

/// The most frequent keys of some counts, most frequent first.
template <class Key>
struct Ranking {
  std::vector<std::pair<Key, uint64_t>> entries;
  bool has_more;

  template <size_t most>
  Ranking(const FirstKeys<Key, uint64_t, most>& counts, size_t shown)
      : entries(counts.entries.begin(), counts.entries.end()),
        has_more(counts.has_more || entries.size() > shown) {
    std::ranges::sort(entries, [](const auto& one, const auto& other) {
      return std::tie(other.second, one.first) < std::tie(one.second, other.first);
    });
    entries.resize(std::min(entries.size(), shown));
  }
};

}  // namespace unspool::tools::triage
