#pragma once

#include <bitset>

#include "resolve/call_targets.hpp"

namespace unspool::resolve {

/// Works out how a call has led to the function that is now running in its place. A function that
/// ends by calling another may jump there, and then has no frame left. DWARF lists these *tail
/// calls*, so they form a graph, and whatever lies on every way through it must have run.
/// Signal-safe; for one thread at a time. It needs `Symbolizer::stack_size` of stack.
class TailCalls {
 public:
  /// Functions and calls beyond these count as leading anywhere.
  static constexpr size_t max_functions = 256;
  static constexpr size_t max_calls = 4096;

  /// The code of a frame.
  struct Code {
    const process::Module* module = nullptr;
    symbolize::SharedCode functions;
  };

  /// A function that was left by a tail call.
  struct Hop {
    LoadedFunction from;
    /// The call, as `CallSite::address`; 0 if it may have been any of several, or is not listed.
    FileAddress address = 0;
    /// Whether others may have run between its caller and it.
    bool follows_gap = false;
  };

  /// Valid until the next search.
  struct Route {
    /// Which function of the callee's code was called; null if that cannot be told.
    const symbolize::Function* callee = nullptr;
    bool follows_gap = false;
    /// Innermost first.
    std::span<const Hop> hops;
  };

  TailCalls(std::span<const process::Module> modules, symbolize::Symbolizer& symbolizer)
      : targets_(modules, symbolizer) {}

  /// The way from the call that returns to `return_address` in `caller`, to `callee`. Empty if that
  /// is not known. Fails only for causes that may go away.
  Result<Route> find(const Code& callee, const Code& caller, FileAddress return_address);

  /// Whether tail calls may lead from a function back to its own start. Those into other modules
  /// are taken not to, which spares reading their DWARF.
  Result<bool> may_come_back(const LoadedFunction& loaded);

 private:
  /// An index in `nodes_`.
  using Node = size_t;
  using Nodes = std::bitset<max_functions>;
  /// The nodes that are not found by a search.
  enum : Node { call_node, callee_node, anywhere_node, first_found_node };

  struct Edge {
    Node from;
    Node to;
    /// Through an IFUNC, and so counted only if there is no way without it.
    bool is_unlikely;
    FileAddress address;
    /// Which function of the callee's code it names, if it leads there.
    const symbolize::Function* callee;
  };

  void reset();
  Result<const symbolize::CallSite*> find_site(const Code& caller, FileAddress return_address,
                                               const symbolize::Function*& owner);
  Result<bool> may_call_itself(const symbolize::Function& callee);
  Status add_call(Node from, const LoadedFunction& caller, const symbolize::CallSite& site);
  void add_edge(Node from, FileAddress address, const Target& target);
  enum class Reach : uint8_t { all_modules, own_module };
  Status add_tail_calls(Node node, Reach reach = Reach::all_modules);
  /// The nodes from which there is a way to `goal` that does not pass `avoided`.
  Nodes leading_to(Node goal, std::optional<Node> avoided = std::nullopt) const;
  Result<Route> read_route();
  Hop describe_hop(Node node, Node next, bool& has_gap) const;

  CallTargets targets_;
  Code callee_;
  PageVector<LoadedFunction> nodes_;
  PageVector<Edge> edges_;
  PageVector<Hop> hops_;
  bool has_memory_ = true;
};

}  // namespace unspool::resolve
