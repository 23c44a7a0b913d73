#include "tools/folded_stacks.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "report/text/short_names.hpp"

namespace unspool::tools {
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

const std::string& FoldedStacks::plain_name_of(const resolve::ResolvedFrame& frame,
                                               const symbolize::Call& call) {
  const process::Module* module = frame.module;
  const auto [known, is_new] = names_.try_emplace(
      call.function.empty() ? static_cast<const void*>(module) : call.function.data());
  if (!is_new) return known->second;
  NameBuffer name;
  if (!call.function.empty()) {
    report::print_short_name(name, call.function);
  } else if (module != nullptr && module->path.starts_with('[')) {
    name.printable(module->path);
  } else {
    name.character('[').printable(module != nullptr ? base_name(module->path) : "unknown");
    name.character(']');
  }
  return known->second = field_of(name);
}

const std::string& FoldedStacks::name_of(const resolve::ShownCall& shown) {
  const resolve::Additions* additions = shown.additions();
  NameBuffer name;
  if (shown.kind == resolve::ShownCall::Kind::interpreted) {
    // Many files have a `run` or a `<module>`.
    name.printable(shown.call.function)
        .text(" (")
        .printable(base_name(shown.call.file))
        .character(')');
  } else if (additions != nullptr && additions->sharer_count != 0) {
    name.text(plain_name_of(shown.frame, shown.call)).text(" [shared code]");
  } else {
    return plain_name_of(shown.frame, shown.call);
  }
  return *other_names_.insert(field_of(name)).first;
}

void FoldedStacks::prepend_names(unwind::Trace trace, std::deque<std::string_view>& line) {
  resolver_->resolve(trace, [&](const resolve::ResolvedFrame& frame) {
    for_each_call(frame, [&](const resolve::ShownCall& shown) { line.push_front(name_of(shown)); });
    return true;
  });
}

void FoldedStacks::add(const report::Report& report, uint64_t module_changes) {
  if (std::exchange(module_changes_, module_changes) != module_changes || !resolver_) {
    resolver_.emplace(report.modules, report.proc_id, symbolizer_, run_unguarded,
                      report.interpreted);
    names_.clear();
  }
  for (const report::Thread& thread : report.threads) {
    std::deque<std::string_view> fields;
    if (thread.trace.size() <= 2 * frames_at_each_end) {
      prepend_names(thread.trace, fields);
    } else {
      prepend_names(thread.trace.first(frames_at_each_end), fields);
      fields.emplace_front("[...]");
      prepend_names(thread.trace.last(frames_at_each_end), fields);
    }
    if (thread.stop != unwind::StopReason::end_of_stack || !thread.problem.empty())
      fields.emplace_front("[incomplete]");
    NameBuffer name;
    name.printable(thread.name.empty() ? report.process_name : thread.name);
    std::string line = field_of(name);
    for (const std::string_view field : fields) line.append(1, ';').append(field);
    ++counts_[line];
  }
}

void FoldedStacks::add(const FoldedStacks& other) {
  for (const auto& [line, count] : other.counts_) counts_[line] += count;
}

void FoldedStacks::print(Writer& out) const {
  for (const auto& [line, count] : counts_)
    out.text(line).character(' ').decimal(count).character('\n');
}

}  // namespace unspool::tools
