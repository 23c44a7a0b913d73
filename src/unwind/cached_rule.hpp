#pragma once

#include "unwind/rule_cache.hpp"
#include "unwind/wide_rule.hpp"

namespace unspool::unwind {

/// Names an interned `WideRule` in a cache entry. For a plain rule it also tells where the return
/// address is, so that the next step need not wait for the rule to be loaded:
///   pc = *(sp + slot_offset)
class CachedRule {
 public:
  /// Keeps a cached value from being 0.
  static constexpr uint32_t present_bit = 1U << 23;

  constexpr explicit CachedRule(uint32_t packed) : bits_(packed) {}

  /// Nothing when there is no room for another rule. Lock-free, thread-safe and signal-safe.
  static std::optional<CachedRule> from(const arch::Architecture& architecture,
                                        const WideRule& rule, bool unloadable) {
    const std::optional<uint16_t> number = intern(rule);
    if (!number) return std::nullopt;
    const int64_t offset = int64_t{rule.cfa_offset} + rule.return_address_offset;
    const bool is_plain = rule.kind == WideRule::Kind::offsets &&
                          rule.cfa_slot == architecture.sp && rule.cfa_offset > 0 &&
                          rule.saves_return_address && !rule.is_doubtful && offset >= 0 &&
                          offset % word == 0 && offset / word < UINT8_MAX;
    return CachedRule(present_bit | (unloadable ? RuleCache::unloadable_bit : 0) |
                      uint32_t{*number} << number_shift |
                      (is_plain ? static_cast<uint32_t>(offset / word) + 1 : 0));
  }

  constexpr uint32_t bits() const { return bits_; }
  const WideRule& rule() const {
    return interned(static_cast<uint16_t>((bits_ >> number_shift) % max_interned_rules));
  }
  constexpr bool is_plain() const { return static_cast<uint8_t>(bits_) != 0; }
  constexpr uint64_t slot_offset() const {
    return (uint64_t{static_cast<uint8_t>(bits_)} - 1) * word;
  }

 private:
  static constexpr int word = 8;
  static constexpr unsigned number_shift = 8;
  static_assert(max_interned_rules << number_shift <= RuleCache::unloadable_bit);

  uint32_t bits_;
};

}  // namespace unspool::unwind
