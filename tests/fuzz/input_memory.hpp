#pragma once

#include <algorithm>

#include "process/memory.hpp"

namespace unspool {

/// A fuzzer's input, as the memory from `start` on.
class InputMemory final : public process::Memory {
 public:
  explicit InputMemory(Bytes input, Address start = 0) : input_(input), start_(start) {}

  bool read(Address address, std::span<uint8_t> out) override {
    const std::optional<Bytes> part = slice(input_, address - start_, out.size());
    if (part) std::ranges::copy(*part, out.begin());
    return part.has_value();
  }

 private:
  Bytes input_;
  Address start_;
};

}  // namespace unspool
