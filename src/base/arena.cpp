#include "base/arena.hpp"

#include <algorithm>

#include "base/system.hpp"

namespace unspool {
namespace {

constexpr size_t first_chunk_size = size_t{64} << 10;
constexpr size_t largest_chunk_size = size_t{8} << 20;
/// Larger blocks get a mapping of their own, so that they waste no chunk's tail.
constexpr size_t largest_shared_block = size_t{1} << 20;

}  // namespace

struct alignas(16) Arena::Chunk {
  Chunk* previous;
  size_t size;
  std::atomic<size_t> used;
};

struct Arena::Adopted {
  Adopted* previous;
  Bytes mapping;
};

void* Arena::allocate(size_t size) {
  if (size > max_allocation) return nullptr;
  size = align_up(std::max<size_t>(size, 1), alignment);
  if (size > largest_shared_block) {
    auto* block = static_cast<uint8_t*>(sys::map_pages(size));
    return block != nullptr && adopt({block, size}) ? block : nullptr;
  }

  Chunk* chunk = current_.load(std::memory_order_acquire);
  while (true) {
    if (chunk != nullptr) {
      const size_t offset = chunk->used.fetch_add(size, std::memory_order_relaxed);
      if (offset + size <= chunk->size) return reinterpret_cast<char*>(chunk) + offset;
    }
    const size_t planned =
        chunk == nullptr ? first_chunk_size : std::min(chunk->size * 2, largest_chunk_size);
    size_t chunk_size = std::max(planned, sizeof(Chunk) + size);
    void* pages = sys::map_pages(chunk_size);
    if (const size_t least = std::max(first_chunk_size, sizeof(Chunk) + size);
        pages == nullptr && least < chunk_size) {
      chunk_size = least;
      pages = sys::map_pages(chunk_size);
    }
    if (pages == nullptr) return nullptr;
    auto* fresh = new (pages) Chunk{chunk, chunk_size, {sizeof(Chunk) + size}};
    if (current_.compare_exchange_strong(chunk, fresh, std::memory_order_acq_rel)) return fresh + 1;
    sys::unmap_pages(pages, chunk_size);
  }
}

Result<std::string_view> Arena::copy(std::string_view text) {
  UNSPOOL_TRY(chars, array<char>(text.size() + 1));
  std::copy(text.begin(), text.end(), chars.begin());
  return std::string_view(chars.data(), text.size());
}

Status Arena::adopt(Bytes mapping) {
  auto* record = create<Adopted>(Adopted{adopted_.load(std::memory_order_relaxed), mapping});
  if (record == nullptr) {
    sys::unmap_pages(mapping.data(), mapping.size());
    return out_of_memory;
  }
  while (!adopted_.compare_exchange_weak(record->previous, record, std::memory_order_release,
                                         std::memory_order_relaxed)) {
  }
  return {};
}

void Arena::release() {
  if (current_.load(std::memory_order_relaxed) == nullptr) return;
  for (Adopted* record = adopted_.exchange(nullptr); record != nullptr; record = record->previous) {
    sys::unmap_pages(record->mapping.data(), record->mapping.size());
  }
  for (Chunk* chunk = current_.exchange(nullptr); chunk != nullptr;) {
    Chunk* previous = chunk->previous;
    sys::unmap_pages(chunk, chunk->size);
    chunk = previous;
  }
}

}  // namespace unspool
