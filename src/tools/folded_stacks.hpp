#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>

#include "report/report.hpp"
#include "symbolize/symbolizer.hpp"

namespace unspool::tools {

/// Counts stacks by their functions, for flame graphs. For one thread at a time.
class FoldedStacks {
 public:
  explicit FoldedStacks(symbolize::Symbolizer& symbolizer) : symbolizer_(symbolizer) {}

  /// `module_changes` must differ from the last call's if the report has other modules, or is
  /// another sampler's.
  void add(const report::Report& report, uint64_t module_changes);

  /// Adds the counts of another process.
  void add(const FoldedStacks& other);

  /// A line for each stack: "THREAD;OUTERMOST;...;INNERMOST COUNT".
  void print(Writer& out) const;

 private:
  /// Puts the names of the frames, outermost first, before those that `line` has.
  void prepend_names(unwind::Trace trace, std::deque<std::string_view>& line);
  const std::string& plain_name_of(const resolve::ResolvedFrame& frame,
                                   const symbolize::Call& call);
  const std::string& name_of(const resolve::ShownCall& shown);

  symbolize::Symbolizer& symbolizer_;
  uint64_t module_changes_ = 0;
  std::optional<resolve::ModuleResolver> resolver_;
  /// By where the resolver has the function's name, or else by the module.
  std::unordered_map<const void*, std::string> names_;
  /// Those that depend on more than the function.
  std::set<std::string> other_names_;
  std::map<std::string, uint64_t> counts_;
};

}  // namespace unspool::tools
