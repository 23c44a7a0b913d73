#include "unwind/interned_rules.hpp"

namespace unspool::unwind {

constinit InternedRules interned_rules;

namespace {

uint32_t hash_of(const WideRule& rule) {
  uint64_t mixed = static_cast<uint32_t>(rule.cfa_offset) ^ uint64_t { rule.cfa_slot } << 32;
  const auto mix = [&](uint64_t value) { mixed = (mixed ^ value) * 0x9e3779b97f4a7c15; };
  mix(static_cast<uint64_t>(rule.kind) << 40);
  for (const WideRule::Saved saved : std::span(rule.saved).first(rule.saved_count)) {
    mix(uint64_t{saved.slot} << 16 | static_cast<uint16_t>(saved.offset));
  }
  return static_cast<uint32_t>(mixed >> 40);
}

}  // namespace

std::optional<uint32_t> InternedRules::Chunk::find_or_add(const WideRule& rule, uint32_t hash) {
  for (uint32_t probe = hash;; ++probe) {
    std::atomic<uint16_t>& slot = indexes[probe % std::size(indexes)];
    uint16_t occupant = slot.load(std::memory_order_acquire);
    if (occupant != 0) {
      if (rules[occupant - 1] == rule) return occupant - 1;
      continue;
    }
    if (count.load(std::memory_order_relaxed) >= chunk_size) return std::nullopt;
    const uint32_t index = count.fetch_add(1, std::memory_order_relaxed);
    if (index >= chunk_size) return std::nullopt;
    rules[index] = rule;
    // Losing this race only means that the rule may get a second number later.
    slot.compare_exchange_strong(occupant, static_cast<uint16_t>(index + 1),
                                 std::memory_order_release, std::memory_order_relaxed);
    return index;
  }
}

std::optional<uint32_t> InternedRules::number_of(const WideRule& rule) {
  const uint32_t hash = hash_of(rule);
  for (uint32_t number = 0; number < max_chunks; ++number) {
    Chunk* chunk = chunks_[number].get();
    if (chunk == nullptr) break;
    if (const std::optional<uint32_t> index = chunk->find_or_add(rule, hash))
      return number * chunk_size + *index;
  }
  return std::nullopt;
}

}  // namespace unspool::unwind
