#pragma once

#include "tools/profile/profile.hpp"

namespace unspool::tools {

/// A profile's stacks by the names of their functions alone, as a flame graph has them.
struct CallTree {
  struct Node {
    /// An index in `names`.
    uint32_t name;
    Origin origin;
    /// 0 for a thread.
    uint32_t depth;
    /// The samples that end here, and those that end here or further in.
    uint64_t self;
    uint64_t total;
  };

  /// Borrows the profile's text.
  explicit CallTree(const Profile& profile);

  /// In order.
  std::vector<std::string_view> names;
  /// Each is followed by all that it calls, in order of name. None is without samples.
  std::vector<Node> nodes;
};

}  // namespace unspool::tools
