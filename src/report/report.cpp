#include "report/report.hpp"

namespace unspool::report {

void Report::for_each_module_with_frames(FunctionRef<void(size_t)> visit) const {
  ScopedArena arena;
  const std::span<bool> has_frames = arena.array<bool>(modules.size()).value_or({});
  if (has_frames.empty()) return;
  for (const Thread& thread : threads) {
    for (const unwind::Trace trace : {thread.trace, thread.throw_site}) {
      for (const unwind::TraceEntry& entry : trace) {
        if (const auto index = process::index_of_module_at(modules, entry.address.for_lookup()))
          has_frames[*index] = true;
      }
    }
  }
  for (size_t index = 0; index < modules.size(); ++index) {
    if (has_frames[index]) visit(index);
  }
}

}  // namespace unspool::report
