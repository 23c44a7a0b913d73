#include "cli/folded_stacks.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "report/namer.hpp"
#include "report/short_names.hpp"

namespace unspool::cli {
namespace {

/// Of a deeper stack the middle is left out.
constexpr size_t frames_at_each_end = 512;

using NameBuffer = FixedString<4096>;

/// The format has no way to quote its separator.
std::string field_of(const NameBuffer& name) {
  std::string field(name.view());
  std::ranges::replace(field, ';', ':');
  return field;
}

}  // namespace

const std::string& FoldedStacks::names_at(const report::Report& report,
                                          const unwind::TraceEntry& entry) {
  const auto [known, is_new] = names_.try_emplace(entry.address.for_lookup());
  if (!is_new) return known->second;
  const process::Module* module = report.module_at(entry.address.for_lookup());
  report::Namer namer(report, symbolizer_);
  for (const symbolize::Call& frame : namer.calls_at(entry)) {
    NameBuffer name;
    if (!frame.function.empty()) {
      report::print_short_name(name, frame.function);
    } else if (module != nullptr && module->path.starts_with('[')) {
      name.printable(module->path);
    } else {
      name.character('[').printable(module != nullptr ? base_name(module->path) : "unknown");
      name.character(']');
    }
    known->second.insert(0, ';' + field_of(name));
  }
  return known->second;
}

void FoldedStacks::add(const report::Report& report, uint64_t module_changes) {
  if (std::exchange(module_changes_, module_changes) != module_changes) names_.clear();
  for (const report::Thread& thread : report.threads) {
    NameBuffer name;
    name.printable(thread.name.empty() ? report.process_name : thread.name);
    std::string line = field_of(name);
    if (thread.stop != unwind::StopReason::end_of_stack || !thread.problem.empty()) {
      line += ";[incomplete]";
    }
    for (size_t left = thread.trace.size(); left > 0; --left) {
      if (left > frames_at_each_end && thread.trace.size() - left == frames_at_each_end) {
        line += ";[...]";
        left = frames_at_each_end;
      }
      line += names_at(report, thread.trace[left - 1]);
    }
    ++counts_[line];
  }
}

void FoldedStacks::print(Writer& out) const {
  for (const auto& [line, count] : counts_)
    out.text(line).character(' ').decimal(count).character('\n');
}

}  // namespace unspool::cli
