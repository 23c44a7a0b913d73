#include "unwind/wide_rule.hpp"

#include <algorithm>
#include <atomic>
#include <span>
#include <utility>

#include "base/lazy_pages.hpp"

namespace unspool::unwind {
namespace {

struct InternTable {
  std::atomic<uint32_t> count;
  /// Open addressing over the rules' numbers plus one; never more than half full.
  std::atomic<uint16_t> numbers[2 * max_interned_rules];
  WideRule rules[max_interned_rules];
};

constinit LazyPages<InternTable> table_pages;

uint32_t hash(const WideRule& rule) {
  uint64_t mixed = static_cast<uint32_t>(rule.cfa_offset) ^ uint64_t { rule.cfa_slot } << 32;
  const auto mix = [&](uint64_t value) { mixed = (mixed ^ value) * 0x9e3779b97f4a7c15; };
  mix(static_cast<uint64_t>(rule.kind) << 40);
  for (const WideRule::Saved saved : std::span(rule.saved).first(rule.saved_count)) {
    mix(uint64_t{saved.slot} << 16 | static_cast<uint16_t>(saved.offset));
  }
  return static_cast<uint32_t>(mixed >> 40);
}

/// glibc's lazy-binding resolver for AArch64 leaves out of its CFA the two words that the PLT
/// pushed, the second of which is the return address. It saves no register that a caller needs.
WideRule resolver_rule(const WideRule& stated) {
  constexpr int32_t pushed = 16;
  const bool is_popped = stated.cfa_offset < 0;
  WideRule rule{.cfa_slot = stated.cfa_slot,
                .saves_return_address = !is_popped,
                .cfa_offset = std::min(stated.cfa_offset, INT32_MAX - pushed) + pushed};
  if (!is_popped) rule.return_address_offset = -8;
  return rule;
}

}  // namespace

constinit std::atomic<const WideRule*> interned_rules{nullptr};

std::optional<WideRule> WideRule::from_row(const arch::Architecture& architecture,
                                           const dwarf::Row& row) {
  using dwarf::RuleKind;
  if (row.kinds[row.return_address_slot] == RuleKind::undefined) return WideRule{Kind::outermost};
  if (row.is_signal_frame || row.cfa_is_expression ||
      row.cfa_column >= architecture.register_count || !std::in_range<int32_t>(row.cfa_offset) ||
      row.return_address_slot != architecture.return_address) {
    return std::nullopt;
  }
  WideRule rule{.cfa_slot = static_cast<uint8_t>(row.cfa_column),
                .saves_return_address = row.kinds[row.return_address_slot] == RuleKind::offset,
                .is_doubtful = row.is_doubtful,
                .cfa_offset = static_cast<int32_t>(row.cfa_offset)};
  if (rule.saves_return_address) rule.return_address_offset = row.operands[row.return_address_slot];
  for (uint8_t slot = 0; slot < dwarf::slot_count; ++slot) {
    if (row.kinds[slot] == RuleKind::same_value || (architecture.tracked_slots >> slot & 1) == 0)
      continue;
    const int32_t offset = row.operands[slot];
    if (row.kinds[slot] != RuleKind::offset || slot == architecture.sp || offset % 8 != 0 ||
        !std::in_range<int16_t>(offset / 8) || rule.saved_count == max_saved) {
      return std::nullopt;
    }
    rule.saved[rule.saved_count++] = {slot, static_cast<int16_t>(offset / 8)};
  }
  if (architecture.has_link_register() && rule.cfa_slot == architecture.sp &&
      rule.saves_return_address && rule.return_address_offset == 8) [[unlikely]] {
    return resolver_rule(rule);
  }
  return rule;
}

std::optional<int64_t> WideRule::offset_of(uint8_t slot) const {
  for (const Saved entry : std::span(saved).first(saved_count)) {
    if (entry.slot == slot) return int64_t{entry.offset} * 8;
  }
  return std::nullopt;
}

std::optional<uint16_t> intern(const WideRule& rule) {
  InternTable* table = table_pages.get();
  if (table == nullptr) return std::nullopt;
  for (uint32_t probe = hash(rule);; ++probe) {
    std::atomic<uint16_t>& slot = table->numbers[probe % std::size(table->numbers)];
    uint16_t occupant = slot.load(std::memory_order_acquire);
    if (occupant != 0) {
      if (table->rules[occupant - 1] == rule) return occupant - 1;
      continue;
    }
    if (table->count.load(std::memory_order_relaxed) >= max_interned_rules) return std::nullopt;
    const uint32_t number = table->count.fetch_add(1, std::memory_order_relaxed);
    if (number >= max_interned_rules) return std::nullopt;
    table->rules[number] = rule;
    interned_rules.store(table->rules, std::memory_order_relaxed);
    // Losing this race only means that the rule may get a second number later.
    slot.compare_exchange_strong(occupant, static_cast<uint16_t>(number + 1),
                                 std::memory_order_release, std::memory_order_relaxed);
    return static_cast<uint16_t>(number);
  }
}

}  // namespace unspool::unwind
