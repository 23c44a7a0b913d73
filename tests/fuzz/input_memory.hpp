#pragma once

#include <algorithm>

#include "process/memory.hpp"

namespace unspool {

/// A fuzzer's input, as the memory from address 0 on.
class InputMemory final : public process::Memory {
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
