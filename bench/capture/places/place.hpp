#pragma once

#include <vector>

#include "../workload.hpp"
#include "libraries.hpp"

/// A row of the table: where a stack is, or what code it runs through.
struct Place {
  const char* name;
  /// Sets the scene, and holds the contest in it.
  void (*measure)();
  const DropIns* drop_ins = &usual_drop_ins;
  /// If set, is called before the drop-ins are loaded, and tells whether the row can be measured.
  bool (*prepare)() = nullptr;
};

std::vector<Place> thread_places();
std::vector<Place> fiber_places();
std::vector<Place> code_places();
std::vector<Place> generated_code_places();

inline Workload same_stack(const LinkSet& set = even_links, Link last = {trace_here}) {
  return {set, chain_depth, 0, 1, last};
}

inline Workload varied_stacks(const LinkSet& set = even_links) {
  return {set, chain_depth, chain_depth, 4096, {trace_here}};
}

[[gnu::always_inline]] inline void measure_on_this_stack(const Workload& workload) {
  hold_contest(workload.stacks(), [&](size_t index) { descend(workload.stack(index)); });
}
