#include "unwind/wide_rule.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "base/byte_reader.hpp"

namespace unspool::unwind {
namespace {

using dwarf::RuleKind;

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

/// The offset, if the expression is that of fp plus an offset, loaded from or not.
std::optional<int32_t> offset_from_fp(const arch::Architecture& architecture, Bytes expression,
                                      bool is_loaded) {
  constexpr uint8_t op_deref = 0x06;
  constexpr uint8_t op_breg0 = 0x70;
  ByteReader reader(expression);
  if (reader.u8() != op_breg0 + architecture.fp) return std::nullopt;
  const int64_t offset = reader.sleb128();
  if ((is_loaded && reader.u8() != op_deref) || !reader.ok() || !reader.at_end() ||
      !std::in_range<int32_t>(offset)) {
    return std::nullopt;
  }
  return static_cast<int32_t>(offset);
}

std::optional<WideRule> realigned_rule(const arch::Architecture& architecture,
                                       const dwarf::Row& row) {
  const std::optional<int32_t> cfa_offset =
      offset_from_fp(architecture, row.expression(row.cfa_expression), true);
  if (!cfa_offset || row.needs_call_check || row.return_address_slot != architecture.pc ||
      row.kinds[architecture.pc] != RuleKind::offset) {
    return std::nullopt;
  }
  WideRule rule{.kind = WideRule::Kind::realigned,
                .cfa_slot = architecture.fp,
                .saves_return_address = true,
                .cfa_offset = *cfa_offset,
                .return_address_offset = row.operands[architecture.pc]};
  for (uint8_t slot = 0; slot < dwarf::slot_count; ++slot) {
    if (row.kinds[slot] == RuleKind::same_value || slot == architecture.pc ||
        (architecture.tracked_slots >> slot & 1) == 0)
      continue;
    if (row.kinds[slot] != RuleKind::expression || slot == architecture.sp) return std::nullopt;
    const std::optional<int32_t> offset =
        offset_from_fp(architecture, row.expression(row.operands[slot]), false);
    if (!offset || !rule.save(slot, *offset)) return std::nullopt;
  }
  return rule;
}

}  // namespace

bool is_of_lazy_resolver(const arch::Architecture& architecture, const dwarf::Row& row) {
  return architecture.has_link_register() && !row.cfa_is_expression &&
         row.cfa_column == architecture.sp &&
         row.kinds[row.return_address_slot] == RuleKind::offset &&
         row.operands[row.return_address_slot] == 8;
}

std::optional<WideRule> WideRule::from_row(const arch::Architecture& architecture,
                                           const dwarf::Row& row) {
  if (row.kinds[row.return_address_slot] == RuleKind::undefined) return WideRule{Kind::outermost};
  if (row.is_signal_frame || row.return_address_slot != architecture.return_address)
    return std::nullopt;
  if (row.cfa_is_expression) return realigned_rule(architecture, row);
  if (row.cfa_column >= architecture.register_count || !std::in_range<int32_t>(row.cfa_offset))
    return std::nullopt;
  WideRule rule{.cfa_slot = static_cast<uint8_t>(row.cfa_column),
                .saves_return_address = row.kinds[row.return_address_slot] == RuleKind::offset,
                .needs_call_check = row.needs_call_check,
                .cfa_offset = static_cast<int32_t>(row.cfa_offset)};
  if (rule.saves_return_address) rule.return_address_offset = row.operands[row.return_address_slot];
  for (uint8_t slot = 0; slot < dwarf::slot_count; ++slot) {
    if (row.kinds[slot] == RuleKind::same_value || (architecture.tracked_slots >> slot & 1) == 0)
      continue;
    if (row.kinds[slot] != RuleKind::offset || slot == architecture.sp ||
        !rule.save(slot, row.operands[slot])) {
      return std::nullopt;
    }
  }
  if (is_of_lazy_resolver(architecture, row)) [[unlikely]]
    return resolver_rule(rule);
  return rule;
}

std::optional<int64_t> WideRule::offset_of(uint8_t slot) const {
  for (const Saved entry : std::span(saved).first(saved_count)) {
    if (entry.slot == slot) return int64_t{entry.offset} * 8;
  }
  return std::nullopt;
}

bool WideRule::save(uint8_t slot, int64_t offset) {
  if (offset % 8 != 0 || !std::in_range<int16_t>(offset / 8) || saved_count == max_saved)
    return false;
  saved[saved_count++] = {slot, static_cast<int16_t>(offset / 8)};
  return true;
}

}  // namespace unspool::unwind
