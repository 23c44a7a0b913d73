#include "unwind/compact_rule.hpp"

namespace unspool::unwind {

CompactRule CompactRule::from(const std::optional<WideRule>& wide, bool unloadable) {
  const uint32_t flags = unloadable ? RuleCache::unloadable_bit : 0;
  if (wide && wide->kind == WideRule::Kind::outermost) return CompactRule(flags | outermost_code);
  const CompactRule unfit(flags | needs_walker_code);
  if (!wide || !wide->saves_return_address || wide->is_doubtful) return unfit;

  const int64_t return_address = wide->return_address_offset;
  const std::optional<int64_t> saved_fp = wide->offset_of(arch::host.fp);
  const auto slot = static_cast<uint64_t>(wide->cfa_offset + return_address);
  const auto above = static_cast<uint64_t>(-return_address) - word;
  const auto below = static_cast<uint64_t>(return_address - saved_fp.value_or(return_address));
  const bool based_on_fp = wide->cfa_slot == arch::host.fp;
  if ((!based_on_fp && wide->cfa_slot != arch::host.sp) || (saved_fp && below == 0) ||
      !slot_field.fits(slot) || !above_field.fits(above) || !fp_field.fits(below)) {
    return unfit;
  }
  return CompactRule(ordinary_bit | flags | (based_on_fp ? from_fp_bit : 0) |
                     slot_field.pack(slot) | above_field.pack(above) | fp_field.pack(below));
}

}  // namespace unspool::unwind
