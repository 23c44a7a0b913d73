#include "process/recorded_memory.hpp"

#include <algorithm>

namespace unspool::process {

const RecordedMemory::Block* RecordedMemory::block_at(Address start) {
  if (const Block* known = blocks_.find(start)) return known;
  Block block;
  if (source_ == nullptr || size_ >= max_size || !source_->read(start, block)) return nullptr;
  Block* kept = blocks_.at(arena_, start);
  if (kept != nullptr) *kept = block;
  size_ += block_size;
  return kept;
}

bool RecordedMemory::read(Address address, std::span<uint8_t> out) {
  while (!out.empty()) {
    const Block* block = block_at(align_down(address, block_size));
    if (block == nullptr) return false;
    const size_t count = std::min(out.size(), block_size - address % block_size);
    std::copy_n(block->begin() + address % block_size, count, out.begin());
    address += count;
    out = out.subspan(count);
  }
  return true;
}

}  // namespace unspool::process
