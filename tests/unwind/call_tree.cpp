#include "call_tree.hpp"

#include <cstddef>

namespace unspool::testing {
namespace {

struct Wanderer {
  std::mt19937& random;
  int visits_left;
  int max_depth;
  FunctionRef<void()> visit;
};

using Node = void (*)(Wanderer&, int depth);
Node choose_node(Wanderer& wanderer);

void keep(const void* block) { asm volatile("" : : "r"(block) : "memory"); }

/// Few sizes, all small multiples of the alignment, so that different stacks often line up.
template <size_t size, bool uses_alloca>
[[gnu::noinline]] void node(Wanderer& wanderer, int depth) {
  char locals[size];
  keep(locals);
  if constexpr (uses_alloca) keep(__builtin_alloca(16 * (1 + wanderer.random() % 8)));
  while (wanderer.visits_left > 0) {
    const unsigned choice = wanderer.random() % 16;
    if (choice < 4 && depth > 0) break;
    if (choice < 9 && depth < wanderer.max_depth) {
      choose_node(wanderer)(wanderer, depth + 1);
    } else {
      --wanderer.visits_left;
      wanderer.visit();
    }
  }
  keep(locals);
}

/// Saves no register, so its caller's frame pointer stays live in the register.
template <Node next>
[[gnu::noinline]] void thin(Wanderer& wanderer, int depth) {
  next(wanderer, depth);
  keep(nullptr);
}

Node choose_node(Wanderer& wanderer) {
  static constexpr Node nodes[] = {node<16, false>,      node<48, false>,
                                   node<16, true>,       node<32, true>,
                                   thin<node<16, true>>, thin<thin<node<16, false>>>};
  return nodes[wanderer.random() % std::size(nodes)];
}

}  // namespace

void wander(std::mt19937& random, int visits, int max_depth, FunctionRef<void()> visit) {
  Wanderer wanderer{random, visits, max_depth, visit};
  node<16, true>(wanderer, 0);
}

}  // namespace unspool::testing
