#pragma once

#include <algorithm>

#include "base/arena.hpp"
#include "base/hash.hpp"
#include "process/memory.hpp"

namespace unspool::process {

/// A cache in front of a process's memory, for many small reads all over its heap. Signal-safe if
/// that memory is; for one thread at a time.
class ScatteredMemory final : public Memory {
 public:
  explicit ScatteredMemory(Memory& source) : source_(source) {}

  bool read(Address address, std::span<uint8_t> out) override {
    if (blocks_.empty()) blocks_ = arena_.array<Block>(block_count).value_or({});
    if (blocks_.empty()) return source_.fetch(address, out) == out.size();
    while (!out.empty()) {
      const Address start = align_down(address, block_size);
      Block& block = blocks_[(mix(start) >> 32) % block_count];
      if (block.start != start || block.round != round_) {
        block.round = 0;
        if (source_.fetch(start, block.bytes) != block_size) return false;
        block.start = start;
        block.round = round_;
      }
      const size_t count = std::min(out.size(), block_size - (address - start));
      std::memcpy(out.data(), &block.bytes[address - start], count);
      address += count;
      out = out.subspan(count);
    }
    return true;
  }

  /// Must be called once the process has run.
  void forget() { ++round_; }

 private:
  static constexpr size_t block_size = 1024;
  static constexpr size_t block_count = 256;

  struct Block {
    Address start;
    uint64_t round;
    uint8_t bytes[block_size];
  };

  Memory& source_;
  ScopedArena arena_;
  std::span<Block> blocks_;
  uint64_t round_ = 1;
};

}  // namespace unspool::process
