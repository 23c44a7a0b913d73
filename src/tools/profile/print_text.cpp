#include <algorithm>

#include "tools/profile/numbers.hpp"
#include "tools/profile/print.hpp"

namespace unspool::tools {
namespace {

constexpr size_t top_count = 10;
constexpr size_t longest_shown_name = 100;

struct Share {
  uint32_t name;
  uint64_t self;
  uint64_t total;
};

std::vector<Share> shares_of(const CallTree& tree) {
  std::vector<Share> shares(tree.names.size());
  // A function that is on a stack twice has its samples once.
  std::vector<uint32_t> times_on_stack(tree.names.size());
  std::vector<const CallTree::Node*> stack;
  const auto is_function = [](const CallTree::Node& node) { return node.origin < Origin::thread; };
  for (const CallTree::Node& node : tree.nodes) {
    for (; stack.size() > node.depth; stack.pop_back())
      times_on_stack[stack.back()->name] -= is_function(*stack.back()) ? 1 : 0;
    stack.push_back(&node);
    if (!is_function(node)) continue;
    Share& share = shares[node.name];
    share.name = node.name;
    share.self += node.self;
    if (times_on_stack[node.name]++ == 0) share.total += node.total;
  }
  std::erase_if(shares, [](const Share& share) { return share.self == 0; });
  std::ranges::sort(shares, [](const Share& one, const Share& other) {
    return std::tie(other.self, one.name) < std::tie(one.self, other.name);
  });
  return shares;
}

std::string describe_incomplete(const Profile& profile) {
  uint64_t all = 0;
  std::string reasons;
  for (const auto& [reason, samples] : profile.incomplete) {
    all += samples;
    reasons += formatted("{}{}: {}", reasons.empty() ? "" : ", ", printable(reason), samples);
  }
  if (all == 0) return counted(0, "incomplete stack");
  return formatted("{} ({:.1f}%; {})", counted(all, "incomplete stack"),
                   percent(all, profile.samples()), reasons);
}

}  // namespace

void print_folded(Writer& out, const CallTree& tree) {
  std::string line;
  std::vector<size_t> ends;
  for (const CallTree::Node& node : tree.nodes) {
    ends.resize(node.depth);
    line.resize(ends.empty() ? 0 : ends.back());
    line.append(ends.empty() ? "" : ";").append(tree.names[node.name]);
    ends.push_back(line.size());
    if (node.self != 0) out.text(line).character(' ').decimal(node.self).character('\n');
  }
}

std::vector<std::string> summary_of(const Profile& profile) {
  std::string first = counted(profile.samples(), "sample");
  if (profile.period != 0) {
    const double period = in_seconds(profile.period);
    first += formatted(" at {:.{}f} Hz, for {:.2f} s of {} time", 1 / period, period > 1 ? 3 : 0,
                       static_cast<double>(profile.samples()) * period,
                       profile.counts_cpu_time ? "CPU" : "the threads'");
  }
  std::vector<std::string> lines = {formatted(
      "{}; {}, {}", first, counted(profile.lost, "lost sample"), describe_incomplete(profile))};
  lines.insert(lines.end(), profile.notes.begin(), profile.notes.end());
  return lines;
}

void print_top_functions(Writer& out, const Profile& profile, const CallTree& tree) {
  for (const std::string& line : summary_of(profile)) out.text("unspool: ").text(line).text("\n");
  std::vector<Share> shares = shares_of(tree);
  shares.resize(std::min(shares.size(), top_count));
  if (!shares.empty()) out.text("    self   total  function\n");
  for (const Share& share : shares) {
    out.text(formatted("  {:5.1f}%  {:5.1f}%  {}\n", percent(share.self, profile.samples()),
                       percent(share.total, profile.samples()),
                       shortened(tree.names[share.name], longest_shown_name)));
  }
}

}  // namespace unspool::tools
