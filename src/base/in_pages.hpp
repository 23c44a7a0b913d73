#pragma once

#include <new>

#include "base/system.hpp"

// Objects in mappings of their own, where other code would use `new`. Thread-safe and signal-safe.

namespace unspool {

/// Null when out of memory. Without arguments nothing is zeroed anew, so large buffers stay
/// untouched.
template <class T, class... Args>
T* create_in_pages(const Args&... args) {
  void* pages = sys::map_pages(sizeof(T));
  if (pages == nullptr) return nullptr;
  if constexpr (sizeof...(Args) == 0) {
    return new (pages) T;
  } else {
    return new (pages) T(args...);
  }
}

/// Takes null too.
template <class T>
void destroy_in_pages(T* object) {
  if (object == nullptr) return;
  object->~T();
  sys::unmap_pages(object, sizeof(T));
}

}  // namespace unspool
