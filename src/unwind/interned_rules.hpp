#pragma once

#include <atomic>

#include "base/lazy_pages.hpp"
#include "unwind/wide_rule.hpp"

namespace unspool::unwind {

/// Numbers the distinct wide rules, so that a cache entry can name one. Even large programs have
/// only a few thousand, which one chunk holds. Lock-free, thread-safe and signal-safe.
class InternedRules {
 public:
  static constexpr uint32_t chunk_size = 1U << 14;
  static constexpr uint32_t max_chunks = 64;

  /// The rule's number, which it is given if it is new; nothing when out of room.
  std::optional<uint32_t> number_of(const WideRule& rule);

  const WideRule& operator[](uint32_t number) const {
    return chunks_[number / chunk_size].existing()->rules[number % chunk_size];
  }

 private:
  struct Chunk {
    /// The rule's index; nothing if it is not here and the chunk is full.
    std::optional<uint32_t> find_or_add(const WideRule& rule, uint32_t hash);

    WideRule rules[chunk_size];
    /// Open addressing over the rules' indexes plus one; never more than half full.
    std::atomic<uint16_t> indexes[2 * chunk_size];
    std::atomic<uint32_t> count;
  };

  LazyPages<Chunk> chunks_[max_chunks];
};

extern constinit InternedRules interned_rules [[gnu::visibility("hidden")]];

}  // namespace unspool::unwind
