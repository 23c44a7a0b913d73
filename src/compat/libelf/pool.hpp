#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <type_traits>
#include <utility>

#include "compat/libelf/error.hpp"

// Memory from malloc. Whatever fails here has set the thread's error.

namespace unspool::libelf {

/// Owns allocations until it is destroyed.
class Pool {
 public:
  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() {
    while (newest_ != nullptr) free_newest();
  }

  void free_newest() { std::free(std::exchange(newest_, newest_->older)); }

  /// Uninitialized, and aligned for any record.
  uint8_t* bytes(size_t size) {
    if (size > PTRDIFF_MAX - sizeof(Link)) return fail_memory();
    void* memory = std::malloc(sizeof(Link) + size);
    if (memory == nullptr) return fail_memory();
    newest_ = new (memory) Link{newest_};
    return reinterpret_cast<uint8_t*>(newest_ + 1);
  }

  /// Value-initialized objects.
  template <class T>
    requires std::is_trivially_destructible_v<T>
  T* make(size_t count = 1) {
    if (count > PTRDIFF_MAX / sizeof(T)) return fail_memory();
    T* objects = reinterpret_cast<T*>(bytes(count * sizeof(T)));
    for (size_t i = 0; objects != nullptr && i < count; ++i) new (objects + i) T();
    return objects;
  }

 private:
  struct alignas(16) Link {
    Link* older;
  };
  Link* newest_ = nullptr;
};

/// A growing array of plain values.
template <class T>
  requires std::is_trivially_copyable_v<T>
class List {
 public:
  List() = default;
  List(const List&) = delete;
  List& operator=(const List&) = delete;
  ~List() { std::free(items_); }

  [[nodiscard]] bool reserve(size_t capacity) {
    if (capacity <= capacity_) return true;
    void* grown = reallocarray(static_cast<void*>(items_), capacity, sizeof(T[1]));
    if (grown == nullptr) return fail_memory();
    items_ = static_cast<T*>(grown);
    capacity_ = capacity;
    return true;
  }

  [[nodiscard]] bool append(const T& item) {
    if (size_ == capacity_ && !reserve(std::max<size_t>(2 * capacity_, 64))) return false;
    items_[size_++] = item;
    return true;
  }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T& operator[](size_t index) const { return items_[index]; }
  T* begin() const { return items_; }
  T* end() const { return items_ + size_; }

 private:
  T* items_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace unspool::libelf
