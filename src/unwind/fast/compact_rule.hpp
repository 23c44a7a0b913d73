#pragma once

#include "arch/host.hpp"
#include "unwind/fast/stack_memory.hpp"
#include "unwind/rule_cache.hpp"
#include "unwind/wide_rule.hpp"

namespace unspool::unwind {

/// How the fast walk gets from a frame to its caller: a rule for this host that tracks only pc, sp
/// and fp, and fits in a cache entry. Nearly all rules are *ordinary*, and the others are *odd*. An
/// ordinary one means:
///   slot = (from_fp ? fp : sp) + slot_offset;   pc = *slot;   sp = slot + sp_distance;
///   fp = fp_distance != 0 ? *(slot - fp_distance) : fp
class CompactRule {
 public:
  static constexpr uint32_t ordinary_bit = 1U << 31;
  /// No ordinary rule reads farther below the return address than this.
  static constexpr uint64_t max_fp_distance = 56;

  /// What a rule that is not ordinary says.
  enum class Oddity : uint8_t {
    /// The cache has no rule.
    unknown,
    outermost,
    needs_walker,
    /// As in `WideRule::Kind`.
    signal_return,
    no_tables,
    /// cfa = *(fp - cfa_distance);   pc = *(cfa - 8);   sp = cfa;   fp = *fp
    realigned,
  };

  constexpr CompactRule() = default;
  constexpr explicit CompactRule(uint32_t packed) : bits_(packed) {}
  constexpr explicit CompactRule(Oddity oddity) : bits_(static_cast<uint32_t>(oddity)) {}

  /// Packs a wide rule. The result is always known: one that does not fit says that the walker is
  /// needed.
  static CompactRule from(const std::optional<WideRule>& wide, bool unloadable);

  constexpr uint32_t bits() const { return bits_; }
  constexpr bool is_known() const { return bits_ != 0; }
  constexpr bool is_ordinary() const { return (bits_ & ordinary_bit) != 0; }
  /// Whether it may stop holding as code comes and goes; see tables/local_rules.hpp.
  constexpr bool is_unloadable() const { return (bits_ & RuleCache::needs_confirming_bit) != 0; }
  constexpr bool is(Oddity oddity) const {
    return (bits_ & (ordinary_bit | call_check_bit | oddity_mask)) == static_cast<uint32_t>(oddity);
  }

  /// Whether it is an ordinary, checked, realigned or `no_tables` rule.
  constexpr bool stays_on_stack() const {
    return (bits_ & (ordinary_bit | call_check_bit | from_fp_bit)) != 0;
  }
  constexpr bool is_ordinary_and_lasting() const {
    return (bits_ & (ordinary_bit | RuleCache::needs_confirming_bit)) == ordinary_bit;
  }
  /// Whether it was found without unwind tables. Guesses are always unloadable.
  constexpr bool is_guess() const { return (bits_ & (ordinary_bit | guess_bit)) == guess_bit; }

  // Of a rule that is not ordinary:
  /// Whether it works as an ordinary rule does, but only if the caller's address follows a call.
  constexpr bool needs_call_check() const { return (bits_ & call_check_bit) != 0; }
  constexpr uint64_t cfa_distance() const { return cfa_field.unpack(bits_); }

  // Of an ordinary or a checked one. The others that stay on the stack are from fp, and restore it.
  constexpr bool from_fp() const { return (bits_ & from_fp_bit) != 0; }
  /// As `StackMemory::regular_end` defines it. Of an ordinary rule only.
  constexpr bool is_regular() const { return (bits_ & regular_bit) != 0; }
  constexpr uint64_t slot_offset() const { return slot_field.unpack(bits_); }
  constexpr uint64_t sp_distance() const { return word + above_field.unpack(bits_); }
  constexpr uint64_t fp_distance() const { return fp_field.unpack(bits_); }

  StackStep step_from(const arch::CallSite& frame) const {
    return {frame.pc, frame.sp, (from_fp() ? frame.fp : frame.sp) + slot_offset(),
            from_fp() ? StackStep::Base::other_register : StackStep::Base::stack_pointer};
  }

 private:
  static constexpr uint64_t word = 8;
  static constexpr uint32_t from_fp_bit = 1U << 29;
  static constexpr uint32_t regular_bit = 1U << 28;

  // Without `ordinary_bit`:
  static constexpr uint32_t guess_bit = 1U << 28;
  static constexpr uint32_t call_check_bit = 1U << 27;
  static constexpr uint32_t oddity_mask = 7;

  static CompactRule by_frame_record(Oddity oddity, uint32_t more_bits);
  static CompactRule from_offsets(const WideRule& wide);
  static CompactRule from_realigned(const WideRule& wide);
  static CompactRule without_lifetime(const WideRule& wide);

  /// Some of the rule's bits, which hold a distance as a count of words.
  struct Field {
    unsigned shift;
    unsigned width;

    constexpr uint64_t unpack(uint32_t bits) const {
      // Only a field that has the value's gap in it needs gathering.
      const uint32_t low = shift >= 16
                               ? bits >> (shift + 8)
                               : (shift + width > 16 ? RuleCache::gather(bits) : bits) >> shift;
      return (low & ((1U << width) - 1)) * word;
    }
    constexpr bool fits(uint64_t bytes) const {
      return bytes % word == 0 && bytes / word >> width == 0;
    }
    constexpr uint32_t pack(uint64_t bytes) const {
      return RuleCache::spread(static_cast<uint32_t>(bytes / word << shift));
    }
  };

  // A pushed return address tops its frame. A saved link register has fp right below it, and may
  // have the whole frame above.
  static constexpr bool pushed = !arch::host.has_link_register();
  static constexpr Field slot_field{0, pushed ? 16 : 8};
  static constexpr Field above_field{8, pushed ? 0 : 10};
  static constexpr Field fp_field{pushed ? 16 : 18, pushed ? 3 : 1};
  static constexpr Field cfa_field{3, 3};

  uint32_t bits_ = 0;
};

static_assert(sizeof(CompactRule) == 4, "shares an atomic word with its tag");

}  // namespace unspool::unwind
