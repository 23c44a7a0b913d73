#pragma once

#include <map>
#include <string>
#include <unordered_map>

#include "report/report.hpp"
#include "symbolize/symbolizer.hpp"

namespace unspool::cli {

/// Counts stacks by their functions, for flame graphs. For one thread at a time.
class FoldedStacks {
 public:
  explicit FoldedStacks(symbolize::Symbolizer& symbolizer) : symbolizer_(symbolizer) {}

  /// `module_changes` must differ from the last call's if the report has other modules.
  void add(const report::Report& report, uint64_t module_changes);

  /// A line for each stack: "THREAD;OUTERMOST;...;INNERMOST COUNT".
  void print(Writer& out) const;

 private:
  const std::string& names_at(const report::Report& report, const unwind::TraceEntry& entry);

  symbolize::Symbolizer& symbolizer_;
  uint64_t module_changes_ = 0;
  std::unordered_map<Address, std::string> names_;
  std::map<std::string, uint64_t> counts_;
};

}  // namespace unspool::cli
