#pragma once

#include <algorithm>
#include <array>

#include "base/bytes.hpp"

namespace unspool::elf {

/// The linker's fingerprint of a file's contents; empty if it has none.
class BuildId {
 public:
  /// Linkers write 8 to 32 bytes. Of a longer ID only this many count.
  static constexpr size_t max_size = 64;

  constexpr BuildId() = default;
  explicit BuildId(Bytes id) : size_(static_cast<uint8_t>(std::min(id.size(), max_size))) {
    std::copy_n(id.begin(), size_, bytes_.begin());
  }

  Bytes bytes() const { return {bytes_.data(), size_}; }
  bool empty() const { return size_ == 0; }
  bool operator==(const BuildId&) const = default;

 private:
  uint8_t size_ = 0;
  std::array<uint8_t, max_size> bytes_{};
};

}  // namespace unspool::elf
