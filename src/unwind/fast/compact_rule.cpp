#include "unwind/fast/compact_rule.hpp"

#include <utility>

#include "base/system.hpp"

namespace unspool::unwind {

CompactRule CompactRule::by_frame_record(Oddity oddity, uint32_t more_bits) {
  return CompactRule(static_cast<uint32_t>(oddity) | from_fp_bit | fp_field.pack(word) | more_bits);
}

CompactRule CompactRule::from_offsets(const WideRule& wide) {
  const int64_t return_address = wide.return_address_offset;
  const std::optional<int64_t> saved_fp = wide.offset_of(arch::host.fp);
  const auto slot = static_cast<uint64_t>(wide.cfa_offset + return_address);
  const auto above = static_cast<uint64_t>(-return_address) - word;
  const auto below = static_cast<uint64_t>(return_address - saved_fp.value_or(return_address));
  const bool based_on_fp = wide.cfa_slot == arch::host.fp;
  if (!wide.saves_return_address || (!based_on_fp && wide.cfa_slot != arch::host.sp) ||
      (saved_fp && below == 0) || !slot_field.fits(slot) || !above_field.fits(above) ||
      !fp_field.fits(below)) {
    return CompactRule(Oddity::needs_walker);
  }
  const uint32_t fields = slot_field.pack(slot) | above_field.pack(above) | fp_field.pack(below) |
                          (based_on_fp ? from_fp_bit : 0);
  if (wide.kind == WideRule::Kind::analyzed)
    return CompactRule(call_check_bit | guess_bit | fields);
  if (wide.needs_call_check) return CompactRule(call_check_bit | fields);
  const bool is_regular = !based_on_fp && wide.cfa_offset % 16 == 0 &&
                          std::cmp_less_equal(wide.cfa_offset, sys::min_page_size);
  return CompactRule(ordinary_bit | (is_regular ? regular_bit : 0) | fields);
}

CompactRule CompactRule::from_realigned(const WideRule& wide) {
  const auto distance = static_cast<uint64_t>(-int64_t{wide.cfa_offset});
  const bool fits = distance % word == 0 && distance <= max_fp_distance - word &&
                    wide.return_address_offset == -8 && wide.offset_of(arch::host.fp) == 0;
  return fits ? by_frame_record(Oddity::realigned, cfa_field.pack(distance))
              : CompactRule(Oddity::needs_walker);
}

CompactRule CompactRule::without_lifetime(const WideRule& wide) {
  switch (wide.kind) {
    case WideRule::Kind::offsets:
    case WideRule::Kind::analyzed:
      return from_offsets(wide);
    case WideRule::Kind::realigned:
      return from_realigned(wide);
    case WideRule::Kind::outermost:
      return CompactRule(Oddity::outermost);
    case WideRule::Kind::signal_return:
      return CompactRule(Oddity::signal_return);
    case WideRule::Kind::no_tables:
    case WideRule::Kind::planted:
      break;
  }
  // After a frame record, only the walker can go on from an sp that is an estimate.
  return pushed ? by_frame_record(Oddity::no_tables, guess_bit) : CompactRule(Oddity::needs_walker);
}

CompactRule CompactRule::from(const std::optional<WideRule>& wide, bool unloadable) {
  const CompactRule rule = wide ? without_lifetime(*wide) : CompactRule(Oddity::needs_walker);
  return CompactRule(rule.bits_ | (unloadable ? RuleCache::needs_confirming_bit : 0));
}

}  // namespace unspool::unwind
