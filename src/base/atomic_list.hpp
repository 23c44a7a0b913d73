#pragma once

#include <atomic>

#include "base/arena.hpp"

namespace unspool {

/// A list that only grows, and whose items never change. Lock-free and signal-safe.
template <class T>
class AtomicList {
 public:
  /// The newest item that `matches`, or null.
  template <class Predicate>
  const T* find(Predicate matches) const {
    for (const Node* node = head_.load(std::memory_order_acquire); node; node = node->next) {
      if (matches(node->item)) return &node->item;
    }
    return nullptr;
  }

  /// Null when out of memory.
  const T* add(Arena& arena, const T& item) {
    Node* node = arena.create<Node>(item, head_.load(std::memory_order_relaxed));
    if (node == nullptr) return nullptr;
    while (!head_.compare_exchange_weak(node->next, node, std::memory_order_release,
                                        std::memory_order_relaxed)) {
    }
    return &node->item;
  }

 private:
  struct Node {
    Node(const T& value, const Node* following) : item(value), next(following) {}
    T item;
    const Node* next;
  };

  std::atomic<const Node*> head_{nullptr};
};

}  // namespace unspool
