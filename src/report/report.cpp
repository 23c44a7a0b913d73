#include "report/report.hpp"

#include <algorithm>
#include <climits>

#include "base/text.hpp"
#include "base/writer.hpp"

namespace unspool::report {

void Report::for_each_frame_in_a_module(FunctionRef<void(size_t, Address)> visit) const {
  for (const Thread& thread : threads) {
    for (const unwind::Trace trace : {thread.trace, thread.throw_site}) {
      for (const unwind::TraceEntry& entry : trace) {
        const Address address = entry.address.for_lookup();
        if (const auto index = process::index_of_module_at(modules, address))
          visit(*index, address);
      }
    }
  }
}

void Report::for_each_module_with_frames(FunctionRef<void(size_t)> visit) const {
  ScopedArena arena;
  const std::span<bool> has_frames = arena.array<bool>(modules.size()).value_or({});
  if (has_frames.empty()) return;
  for_each_frame_in_a_module([&](size_t index, Address) { has_frames[index] = true; });
  for (size_t index = 0; index < modules.size(); ++index) {
    if (has_frames[index]) visit(index);
  }
}

void Report::for_each_naming_warning(resolve::Resolver& names,
                                     FunctionRef<void(std::string_view)> visit) const {
  for_each_module_with_frames([&](size_t index) {
    const std::string_view warning = names.index_warning(modules[index]);
    if (warning.empty()) return;
    FixedString<PATH_MAX + 256> text;
    text.text(first_chars(modules[index].path, PATH_MAX)).text(": ").text(warning);
    // A report that was saved with its names has it already.
    if (std::ranges::find(warnings, text.view()) == warnings.end()) visit(text.view());
  });
}

}  // namespace unspool::report
