#pragma once

#include <bit>

#include "base/address.hpp"

namespace unspool {

/// Tells when a damaged list runs in a circle: it then comes back to the landmark. Signal-safe.
class LoopCheck {
 public:
  /// Takes each item in turn, none of them null. False once the list is seen to be a circle.
  bool pass(Address item) {
    if (item == landmark_) return false;
    if (std::has_single_bit(++count_)) landmark_ = item;
    return true;
  }

  /// How many items have passed.
  uint64_t count() const { return count_; }

 private:
  Address landmark_ = 0;
  uint64_t count_ = 0;
};

}  // namespace unspool
