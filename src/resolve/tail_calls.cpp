#include "resolve/tail_calls.hpp"

#include "symbolize/binary.hpp"
#include "symbolize/functions/references.hpp"
#include "symbolize/names/function_names.hpp"

namespace unspool::resolve {
namespace {

using symbolize::CallSite;
using symbolize::Function;
using symbolize::FunctionEntry;

Result<std::span<const CallSite>> sites_of(const Function& function) {
  UNSPOOL_TRY(functions, function.binary->functions());
  return functions->call_sites_of(function);
}

/// Null for a call through a pointer.
Result<const FunctionEntry*> target_of(const Function& function, const CallSite& site) {
  UNSPOOL_TRY(functions, function.binary->functions());
  return or_empty(functions->target_of(site));
}

/// Whether the call is of a function that the binary imports.
bool leaves_module(const Function& function, const CallSite& site) {
  const FunctionEntry* named = target_of(function, site).value_or(nullptr);
  const std::string_view name = named != nullptr && !named->start ? named->name : site.target_name;
  return !name.empty() && function.binary->imports(name);
}

}  // namespace

void TailCalls::reset() {
  nodes_.clear();
  edges_.clear();
  hops_.clear();
  has_memory_ = true;
  while (has_memory_ && nodes_.size() < first_found_node) has_memory_ = nodes_.push_back({});
}

/// Null unless all functions that the caller may be name the same target there.
Result<const CallSite*> TailCalls::find_site(const Code& caller, FileAddress return_address,
                                             const Function*& owner) {
  constexpr const CallSite* none = nullptr;
  const CallSite* found = nullptr;
  const FunctionEntry* agreed = nullptr;
  for (const Function& function : caller.functions) {
    UNSPOOL_TRY(sites, or_empty(sites_of(function)));
    const auto site = std::ranges::find_if(sites, [&](const CallSite& one) {
      return one.address == return_address && !one.is_tail_call;
    });
    if (site == sites.end()) return none;
    UNSPOOL_TRY(target, target_of(function, *site));
    if (target == nullptr) return none;
    if (agreed != nullptr && agreed != target &&
        !(agreed->is_external && target->is_external && agreed->name == target->name)) {
      return none;
    }
    agreed = target;
    found = &*site;
    owner = &function;
  }
  return found;
}

void TailCalls::add_edge(Node from, FileAddress address, const Target& target) {
  Edge edge{from, anywhere_node, false, address, nullptr};
  if (target.kind == Target::Kind::chosen_at_load) {
    if (target.loaded.module != callee_.module) return;
    edge.to = callee_node;
    edge.is_unlikely = true;
  } else if (target.kind == Target::Kind::function) {
    const auto is_target = [&](const LoadedFunction& one) { return one.is_same(target.loaded); };
    for (const Function& function : callee_.functions) {
      if (is_target({callee_.module, &function})) edge.callee = &function;
    }
    const auto index = static_cast<size_t>(
        std::find_if(nodes_.begin() + first_found_node, nodes_.end(), is_target) - nodes_.begin());
    if (edge.callee != nullptr) {
      edge.to = callee_node;
    } else if (index < max_functions && edges_.size() < max_calls) {
      if (index == nodes_.size() && !nodes_.push_back(target.loaded)) has_memory_ = false;
      edge.to = index;
    }
  }
  if (!edges_.push_back(edge)) has_memory_ = false;
}

Status TailCalls::add_call(Node from, const LoadedFunction& caller, const CallSite& site) {
  UNSPOOL_TRY(targets, targets_.of(caller, site, *callee_.module));
  const size_t first = edges_.size();
  for (const Target& target : targets) add_edge(from, site.address, target);
  // Of the versions of one function, an IFUNC is as likely as any.
  if (edges_.size() > first + 1) {
    for (Edge& edge : edges_.span().subspan(first)) edge.is_unlikely = false;
  }
  return has_memory_ ? Status() : out_of_memory;
}

Status TailCalls::add_tail_calls(Node node, Reach reach) {
  const LoadedFunction loaded = nodes_[node];
  UNSPOOL_TRY(functions, loaded.function->binary->functions());
  UNSPOOL_TRY(exits, or_empty(functions->exits_of(*loaded.function)));
  for (const CallSite& site : exits.calls) {
    if (edges_.size() < max_calls &&
        (reach == Reach::all_modules || !leaves_module(*loaded.function, site)))
      UNSPOOL_CHECK(add_call(node, loaded, site));
  }
  if (!exits.is_whole || edges_.size() >= max_calls) add_edge(node, 0, {});
  return has_memory_ ? Status() : out_of_memory;
}

/// Follows only calls within a unit, which take no search, since this is asked for every frame.
Result<bool> TailCalls::may_call_itself(const Function& callee) {
  reset();
  if (!has_memory_) return out_of_memory;
  nodes_[call_node] = {callee_.module, &callee};
  for (Node node = call_node; node < nodes_.size() && edges_.size() < max_calls; ++node) {
    const LoadedFunction loaded = nodes_[node];
    if (loaded.function == nullptr) continue;
    UNSPOOL_TRY(sites, or_empty(sites_of(*loaded.function)));
    for (const CallSite& site : sites) {
      if (!site.is_tail_call || site.target.unit != loaded.function->entry.place.unit) continue;
      UNSPOOL_TRY(target, target_of(*loaded.function, site));
      if (target != nullptr && target->start) UNSPOOL_CHECK(add_call(node, loaded, site));
    }
  }
  return std::ranges::count(edges_, &callee, &Edge::callee) != 0;
}

Result<bool> TailCalls::may_come_back(const LoadedFunction& loaded) {
  callee_ = {loaded.module, {loaded.function, 1}};
  reset();
  if (!has_memory_) return out_of_memory;
  nodes_[call_node] = loaded;
  for (Node node = call_node; node < nodes_.size(); ++node) {
    const size_t known = edges_.size();
    if (nodes_[node].function != nullptr) UNSPOOL_CHECK(add_tail_calls(node, Reach::own_module));
    for (const Edge& edge : edges_.span().subspan(known)) {
      if (edge.callee != nullptr) return true;
      if (edge.to == anywhere_node) {
        const Function& function = *loaded.function;
        return !symbolize::is_only_called(function.binary->file().image,
                                          function.entry.start.value_or(function.start));
      }
    }
  }
  return false;
}

TailCalls::Nodes TailCalls::leading_to(Node goal, std::optional<Node> avoided) const {
  Nodes found;
  found[goal] = true;
  for (bool has_grown = true; has_grown;) {
    has_grown = false;
    // Backwards, since the search has listed the callers first.
    for (size_t index = edges_.size(); index-- > 0;) {
      const Edge& edge = edges_[index];
      if (!found[edge.to] || found[edge.from] || edge.from == avoided) continue;
      found[edge.from] = has_grown = true;
    }
  }
  return found;
}

/// `node` and `next` are on every way, with no such node between them. `has_gap` is set if there
/// may be any other between them, the last time that `node` is left.
TailCalls::Hop TailCalls::describe_hop(Node node, Node next, bool& has_gap) const {
  const Nodes onward = leading_to(callee_node, node);
  const Nodes back = leading_to(next);
  std::optional<FileAddress> address;
  for (const Edge& edge : edges_) {
    has_gap |= edge.from == next && back[edge.to];
    if (edge.from != node || !onward[edge.to]) continue;
    has_gap |= edge.to != next;
    address = address.value_or(edge.address) == edge.address ? edge.address : 0;
  }
  return {nodes_[node], address.value_or(0)};
}

Result<TailCalls::Route> TailCalls::read_route() {
  const Nodes live = leading_to(callee_node);
  Route route;
  // A function is on every way if there is none without it.
  Nodes certain;
  for (Node node = first_found_node; node < nodes_.size(); ++node)
    certain[node] = live[node] && !leading_to(callee_node, node)[call_node];

  // The search was breadth first, so those are numbered in the order in which they ran.
  Node next = callee_node;
  for (Node node = nodes_.size(); node-- > 0;) {
    if (!certain[node] && node != call_node) continue;
    bool& has_gap = hops_.empty() ? route.follows_gap : hops_.back().follows_gap;
    const Hop hop = describe_hop(node, std::exchange(next, node), has_gap);
    if (node != call_node && !hops_.push_back(hop)) return out_of_memory;
  }
  route.hops = hops_.span();

  bool is_first = true;
  for (const Edge& edge : edges_) {
    if (!live[edge.to] || (edge.to != callee_node && edge.to != anywhere_node) ||
        edge.from == anywhere_node) {
      continue;
    }
    if (std::exchange(is_first, false)) route.callee = edge.callee;
    if (route.callee != edge.callee) route.callee = nullptr;
  }
  return route;
}

Result<TailCalls::Route> TailCalls::find(const Code& callee, const Code& caller,
                                         FileAddress return_address) {
  callee_ = callee;
  const Function& first = callee.functions.front();
  const Function* owner = nullptr;
  UNSPOOL_TRY(site, find_site(caller, return_address, owner));
  if (site == nullptr || symbolize::is_linker_stub(first.symbol) ||
      symbolize::is_linker_stub(first.entry.name)) {
    return Route();
  }

  // Nearly every call leads straight to the frame's function, which takes no search to see.
  UNSPOOL_TRY(named, target_of(*owner, *site));
  if (const Function* direct = find_named(callee.functions, *named)) {
    UNSPOOL_TRY(has_loop, may_call_itself(*direct));
    return Route{direct, has_loop};
  }
  UNSPOOL_TRY(functions, first.binary->functions());
  if (named->is_external && functions->symbols().has_name_at(first.start, named->name))
    return Route();
  if (caller.module == callee.module) {
    UNSPOOL_TRY(vanished, or_empty(functions->vanished_callee(*owner, *site, first)));
    if (vanished != nullptr) return Route{vanished};
  }

  reset();
  UNSPOOL_CHECK(has_memory_ ? add_call(call_node, {caller.module, owner}, *site) : out_of_memory);
  for (const Edge& edge : edges_) {
    if (edge.to == callee_node) return Route{edges_.size() == 1 ? edge.callee : nullptr};
  }
  if (nodes_.size() == first_found_node) return Route();

  for (Node node = first_found_node; node < nodes_.size(); ++node)
    UNSPOOL_CHECK(add_tail_calls(node));
  if (!edges_.push_back({anywhere_node, callee_node, false, 0, nullptr})) return out_of_memory;
  const auto is_likely_way = [](const Edge& edge) {
    return !edge.is_unlikely && edge.from != anywhere_node &&
           (edge.to == callee_node || edge.to == anywhere_node);
  };
  if (std::ranges::any_of(edges_, is_likely_way)) {
    edges_.erase_if([](const Edge& edge) { return edge.is_unlikely; });
  }
  // Even if no way is known, the call was of another function.
  return leading_to(callee_node)[call_node] ? read_route() : Route{.follows_gap = true};
}

}  // namespace unspool::resolve
