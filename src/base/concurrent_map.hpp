#pragma once

#include <atomic>

#include "base/arena.hpp"
#include "base/hash.hpp"

namespace unspool {

/// A map from numbers that only grows: a trie over their hashes, which never has to be resized.
/// Lock-free, thread-safe and signal-safe.
template <class T, unsigned root_bits = 4>
class ConcurrentMap {
 public:
  /// The value for `key`, default-constructed if new; null when out of memory.
  T* at(Arena& arena, uint64_t key) {
    uint64_t path = mix(key);
    std::atomic<Node*>* slot = &roots_[path >> (64 - root_bits)];
    path <<= root_bits;
    for (Node* fresh = nullptr;; path <<= 2) {
      Node* node = slot->load(std::memory_order_acquire);
      if (node == nullptr) [[unlikely]] {
        if (fresh == nullptr) fresh = arena.create<Node>(key);
        if (fresh == nullptr) return nullptr;
        if (slot->compare_exchange_strong(node, fresh, std::memory_order_acq_rel)) node = fresh;
      }
      if (node->key == key) return &node->value;
      slot = &node->children[path >> 62];
    }
  }

  /// Null if there is no value for `key`.
  const T* find(uint64_t key) const {
    uint64_t path = mix(key);
    const Node* node = roots_[path >> (64 - root_bits)].load(std::memory_order_acquire);
    for (path <<= root_bits; node != nullptr && node->key != key; path <<= 2) {
      node = node->children[path >> 62].load(std::memory_order_acquire);
    }
    return node == nullptr ? nullptr : &node->value;
  }

 private:
  struct Node {
    explicit Node(uint64_t number) : key(number) {}

    uint64_t key;
    T value{};
    std::atomic<Node*> children[4] = {};
  };

  std::atomic<Node*> roots_[size_t{1} << root_bits] = {};
};

}  // namespace unspool
