#pragma once

#include <algorithm>
#include <cstddef>
#include <new>
#include <span>
#include <type_traits>
#include <utility>

#include "base/system.hpp"

namespace unspool {

/// A growing array in a mapping of its own. Signal-safe; for one thread at a time.
template <class T>
class PageVector {
  static_assert(std::is_trivially_copyable_v<T>, "growing moves the pages");

 public:
  PageVector() = default;
  PageVector(PageVector&& other) noexcept { swap(other); }
  PageVector& operator=(PageVector&& other) noexcept {
    swap(other);
    return *this;
  }
  ~PageVector() { sys::unmap_pages(items_, capacity_ * sizeof(T)); }

  /// These return false when out of memory.
  [[nodiscard]] bool push_back(T item) {
    if (size_ == capacity_ && !reserve(size_ + 1)) [[unlikely]]
      return false;
    new (items_ + size_++) T(item);
    return true;
  }

  [[nodiscard]] bool insert(size_t index, T item) {
    if (!push_back(item)) return false;
    std::copy_backward(begin() + index, end() - 1, end());
    items_[index] = item;
    return true;
  }

  [[nodiscard]] bool reserve(size_t count) {
    if (count <= capacity_) return true;
    if (count > max_bytes / sizeof(T)) return false;
    const size_t capacity = std::max({count, capacity_ * 2, first_bytes / sizeof(T)});
    void* pages = items_ == nullptr
                      ? sys::map_pages(capacity * sizeof(T))
                      : sys::remap_pages(items_, capacity_ * sizeof(T), capacity * sizeof(T));
    if (pages == nullptr) return false;
    items_ = static_cast<T*>(pages);
    capacity_ = capacity;
    return true;
  }

  /// Removes the items from `first` up to `last`.
  void erase(size_t first, size_t last) {
    if (first >= last) return;
    std::copy(begin() + last, end(), begin() + first);
    size_ -= last - first;
  }
  template <class Predicate>
  void erase_if(Predicate is_unwanted) {
    size_ = static_cast<size_t>(std::remove_if(begin(), end(), is_unwanted) - begin());
  }
  void truncate(size_t count) { size_ = std::min(size_, count); }
  void clear() { size_ = 0; }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* begin() const { return items_; }
  T* end() const { return items_ + size_; }
  T& back() const { return items_[size_ - 1]; }
  T& operator[](size_t index) const { return items_[index]; }
  std::span<T> span() const { return {items_, size_}; }

 private:
  static constexpr size_t first_bytes = size_t{16} << 10;
  static constexpr size_t max_bytes = size_t{1} << 40;

  void swap(PageVector& other) noexcept {
    std::swap(items_, other.items_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  T* items_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace unspool
