#pragma once

#include <algorithm>

#include "target/memory.hpp"

namespace unspool {

/// A fuzzer's input, as the memory from address 0 on.
class InputMemory final : public target::Memory {
 public:
  explicit InputMemory(Bytes input) : input_(input) {}

  bool read(Address address, std::span<uint8_t> out) override {
    const std::optional<Bytes> part = slice(input_, address, out.size());
    if (part) std::ranges::copy(*part, out.begin());
    return part.has_value();
  }

 private:
  Bytes input_;
};

}  // namespace unspool
