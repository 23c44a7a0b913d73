#pragma once

#include <atomic>
#include <type_traits>

#include "base/system.hpp"

namespace unspool {

/// A large object whose bytes are all zero at first, mapped when it is first needed, so that a
/// program that locks its memory does not pay for it. Lock-free and signal-safe.
template <class T>
class LazyPages {
  static_assert(std::is_trivially_destructible_v<T>);

 public:
  /// Null if `get` has not succeeded yet.
  T* existing() const { return object_.load(std::memory_order_acquire); }

  /// The object, mapped now if need be; null when out of memory.
  T* get() {
    T* object = existing();
    if (object != nullptr) return object;
    T* fresh = static_cast<T*>(sys::map_pages(sizeof(T)));
    if (fresh == nullptr || object_.compare_exchange_strong(object, fresh)) return fresh;
    sys::unmap_pages(fresh, sizeof(T));
    return object;
  }

 private:
  std::atomic<T*> object_{nullptr};
};

}  // namespace unspool
