#pragma once

#include <span>

#include "base/page_vector.hpp"

namespace unspool {

/// A growing array that starts on the stack, so that a short one costs no system call.
/// Signal-safe; for one thread at a time.
template <class T, size_t stack_capacity>
class ScratchVector {
 public:
  // NOLINTNEXTLINE(modernize-use-equals-default): the items are left uninitialized.
  ScratchVector() {}
  ScratchVector(const ScratchVector&) = delete;
  ScratchVector& operator=(const ScratchVector&) = delete;

  /// Returns false when out of memory.
  [[nodiscard]] bool push_back(const T& item) {
    if (!spilled_ && size_ < stack_capacity) [[likely]] {
      new (first_ + size_++) T(item);
      return true;
    }
    if (!spilled_) {
      if (!pages_.reserve(stack_capacity * 2)) return false;
      for (const T& earlier : first_) static_cast<void>(pages_.push_back(earlier));
      spilled_ = true;
    }
    if (!pages_.push_back(item)) return false;
    ++size_;
    return true;
  }

  size_t size() const { return size_; }
  std::span<T> span() { return {spilled_ ? pages_.begin() : first_, size_}; }

 private:
  union {
    T first_[stack_capacity];
  };
  PageVector<T> pages_;
  size_t size_ = 0;
  bool spilled_ = false;
};

}  // namespace unspool
