#pragma once

#include "base/concurrent_map.hpp"
#include "symbolize/lazy.hpp"

namespace unspool::symbolize {

/// A `Lazy` value for each number. Thread-safe and signal-safe.
template <class T, unsigned root_bits = 4>
class LazyMap {
 public:
  template <class Build>
  Result<T*> get(Arena& arena, uint64_t key, const Build& build) {
    Lazy<T>* slot = slots_.at(arena, key);
    if (slot == nullptr) return out_of_memory;
    return slot->get(arena, build);
  }

 private:
  ConcurrentMap<Lazy<T>, root_bits> slots_;
};

}  // namespace unspool::symbolize
