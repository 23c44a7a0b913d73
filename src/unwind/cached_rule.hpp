#pragma once

#include "unwind/interned_rules.hpp"
#include "unwind/rule_cache.hpp"

namespace unspool::unwind {

/// A `WideRule` as a `RuleCache` holds it: by its number in `interned_rules`. A *plain* rule is the
/// commonest kind, with a frame of fixed size above sp. For such a rule this also tells where the
/// return address is, so that the next step need not wait for the rule to be loaded:
///   pc = *(sp + slot_offset)
class CachedRule {
 public:
  static constexpr uint32_t plain_bit = 1U << 31;

  constexpr explicit CachedRule(uint32_t packed) : bits_(packed) {}

  /// Interns the rule; nothing when there is no room for another rule. Lock-free, thread-safe and
  /// signal-safe.
  static std::optional<CachedRule> from(const arch::Architecture& architecture,
                                        const WideRule& rule, bool unloadable) {
    const std::optional<uint32_t> number = interned_rules.number_of(rule);
    if (!number) return std::nullopt;
    const int64_t offset = int64_t{rule.cfa_offset} + rule.return_address_offset;
    const bool is_plain =
        rule.kind == WideRule::Kind::offsets && rule.cfa_slot == architecture.sp &&
        rule.cfa_offset > 0 && rule.saves_return_address && !rule.needs_call_check && offset >= 0 &&
        offset % word == 0 && offset / word <= UINT8_MAX && *number < InternedRules::chunk_size;
    // Any other holds its number plus one, since a cached value is never 0.
    const uint32_t name =
        is_plain ? *number << number_shift | static_cast<uint32_t>(offset / word) : *number + 1;
    return CachedRule(RuleCache::spread(name) | (is_plain ? plain_bit : 0) |
                      (unloadable ? RuleCache::needs_confirming_bit : 0));
  }

  constexpr uint32_t bits() const { return bits_; }
  const WideRule& rule() const {
    return (bits_ & plain_bit) != 0 ? plain_rule() : interned_rules[name() - 1];
  }

  /// These two are for a rule that has `plain_bit`.
  const WideRule& plain_rule() const { return interned_rules[name() >> number_shift]; }
  constexpr uint64_t slot_offset() const { return uint64_t{static_cast<uint8_t>(bits_)} * word; }

 private:
  static constexpr int word = 8;
  static constexpr unsigned number_shift = 8;
  static constexpr uint32_t name_limit = 1U << 22;
  static_assert(InternedRules::chunk_size << number_shift <= name_limit &&
                InternedRules::chunk_size * InternedRules::max_chunks < name_limit);

  constexpr uint32_t name() const { return RuleCache::gather(bits_) % name_limit; }

  uint32_t bits_;
};

}  // namespace unspool::unwind
