#pragma once

#include <array>

#include "base/concurrent_map.hpp"
#include "process/memory.hpp"

namespace unspool::process {

/// Keeps what is read of a process while it stands still, and gives the same bytes once it has gone
/// on. Signal-safe; for one thread at a time while it records, and thread-safe otherwise.
class RecordedMemory final : public Memory {
 public:
  static constexpr size_t max_size = size_t{64} << 20;

  /// While there is a source, bytes that have not been kept are taken from it.
  void record_from(Memory* source) { source_ = source; }

  bool read(Address address, std::span<uint8_t> out) override;

 private:
  static constexpr size_t block_size = 256;
  using Block = std::array<uint8_t, block_size>;

  const Block* block_at(Address start);

  Memory* source_ = nullptr;
  ScopedArena arena_;
  ConcurrentMap<Block> blocks_;
  size_t size_ = 0;
};

}  // namespace unspool::process
