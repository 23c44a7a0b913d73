#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>

#include "process/memory.hpp"

namespace unspool::testing {

/// A process's memory, of which only what a test has stored can be read.
class LiteralMemory final : public process::Memory {
 public:
  void store_bytes(Address address, Bytes bytes) {
    for (const uint8_t byte : bytes) bytes_[address++] = byte;
  }
  template <class T>
  void store(Address address, const T& value) {
    store_bytes(address, {reinterpret_cast<const uint8_t*>(&value), sizeof value});
  }

  bool read(Address address, std::span<uint8_t> out) override {
    ++reads;
    for (uint8_t& byte : out) {
      const auto found = bytes_.find(address++);
      if (found == bytes_.end()) return false;
      byte = found->second;
    }
    return true;
  }

  size_t reads = 0;

 private:
  std::map<Address, uint8_t> bytes_;
};

}  // namespace unspool::testing
