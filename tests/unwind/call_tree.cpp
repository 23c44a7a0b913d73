#include "call_tree.hpp"

#include <cstddef>

extern "C" {
#include "programs/links.h"
}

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
template <size_t size, bool uses_alloca, size_t alignment = 1>
[[gnu::noinline]] void node(Wanderer& wanderer, int depth) {
  alignas(alignment) char locals[size];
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

/// Goes on beneath a frame that has to be guessed.
template <link_function link>
void guessed(Wanderer& wanderer, int depth) {
  const auto next = [&] { node<16, false>(wanderer, depth); };
  FunctionRef<void()> argument = next;
  link(&argument, [](void* function) { (*static_cast<FunctionRef<void()>*>(function))(); });
}

Node choose_node(Wanderer& wanderer) {
  static constexpr Node nodes[] = {node<16, false>,      node<48, false>,
                                   node<16, true>,       node<32, true>,
                                   thin<node<16, true>>, thin<thin<node<16, false>>>};
  static constexpr Node odd_nodes[] = {node<16, true, 64>, thin<node<16, true, 128>>,
                                       guessed<plain_link>, guessed<alloca_link>};
  if (wanderer.random() % 8 == 0) return odd_nodes[wanderer.random() % std::size(odd_nodes)];
  return nodes[wanderer.random() % std::size(nodes)];
}

}  // namespace

void wander(std::mt19937& random, int visits, int max_depth, FunctionRef<void()> visit) {
  Wanderer wanderer{random, visits, max_depth, visit};
  node<16, true>(wanderer, 0);
}

}  // namespace unspool::testing
