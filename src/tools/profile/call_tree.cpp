#include "tools/profile/call_tree.hpp"

#include <algorithm>
#include <numeric>

namespace unspool::tools {
namespace {

struct Branch {
  uint32_t parent;
  CallTree::Node node;
};

/// The first is the parent of the threads, and each comes after its parent.
std::vector<Branch> merge_by_name(const Profile& profile, const std::vector<uint32_t>& name_of) {
  std::vector<Branch> branches = {{0, {.depth = UINT32_MAX}}};
  std::unordered_map<uint64_t, uint32_t> children;
  std::vector<uint32_t> branch_of_stack;
  branch_of_stack.reserve(profile.stacks().size());
  for (const Profile::Stack& stack : profile.stacks()) {
    uint32_t branch = stack.parent == Profile::none ? 0 : branch_of_stack[stack.parent];
    const std::vector<Profile::Line>& lines = profile.places[stack.place].lines;
    for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
      const uint32_t name = name_of[line->function];
      const auto [child, is_new] = children.try_emplace(uint64_t{branch} << 32 | name,
                                                        static_cast<uint32_t>(branches.size()));
      const CallTree::Node node{name, profile.functions[line->function].origin,
                                branches[branch].node.depth + 1};
      if (is_new) branches.push_back({branch, node});
      branch = child->second;
    }
    branches[branch].node.self += stack.samples;
    branch_of_stack.push_back(branch);
  }
  for (size_t index = branches.size(); --index != 0;) {
    Branch& branch = branches[index];
    branches[branch.parent].node.total += branch.node.total += branch.node.self;
  }
  return branches;
}

}  // namespace

CallTree::CallTree(const Profile& profile) {
  for (uint32_t function = 0; function < profile.functions.size(); ++function)
    names.emplace_back(profile.functions[function].name);
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  std::vector<uint32_t> name_of(profile.functions.size());
  for (uint32_t function = 0; function < name_of.size(); ++function) {
    const auto found = std::ranges::lower_bound(names, profile.functions[function].name);
    name_of[function] = static_cast<uint32_t>(found - names.begin());
  }

  const std::vector<Branch> branches = merge_by_name(profile, name_of);
  const auto parent_of = [&](uint32_t index) { return branches[index].parent; };
  std::vector<uint32_t> siblings(branches.size() - 1);
  std::iota(siblings.begin(), siblings.end(), 1);
  // The last name first, since they pass through a stack.
  std::ranges::sort(siblings, {}, [&](uint32_t index) {
    return uint64_t{parent_of(index)} << 32 | ~branches[index].node.name;
  });
  for (std::vector<uint32_t> waiting = {0}; !waiting.empty();) {
    const uint32_t index = waiting.back();
    waiting.pop_back();
    if (branches[index].node.total == 0) continue;
    if (index != 0) nodes.push_back(branches[index].node);
    waiting.insert(waiting.end(), std::ranges::lower_bound(siblings, index, {}, parent_of),
                   std::ranges::upper_bound(siblings, index, {}, parent_of));
  }
}

}  // namespace unspool::tools
