#pragma once

#include "unwind/fast/compact_walk.hpp"

// The compact walk's hot loop, which steps through frames whose `CompactRule` is ordinary.
// Signal-safe.

namespace unspool::unwind {

/// Which stack a walk is on. The thread's own stack is known to its end. Any other is trusted a
/// page at a time.
enum class StackKind : uint8_t { own, foreign };

/// `condition ? if_true : if_false`, meant to compile without a branch. Frames of different kinds
/// are mixed at random, so a branch here would often be mispredicted.
inline Address choose(bool condition, Address if_true, Address if_false) {
  return __builtin_expect_with_probability(condition, true, 0.5) ? if_true : if_false;
}

/// Applies `rule` and then each ordinary rule that the cache has ready, until it has stored up to
/// `limit` or `after_step` says to stop. False if it stops at a step that it cannot trust by
/// itself. `rule` is then that of the frame at which it stands, or unknown.
template <StackKind stack, class AfterStep>
[[gnu::always_inline]] inline bool step_while_cached(CompactWalk& walk, CompactRule& rule,
                                                     const Address* limit, AfterStep after_step) {
  constexpr uint64_t word = sizeof(Address);
  constexpr uint64_t frames_ahead = 4;
  constexpr bool is_foreign = stack == StackKind::foreign;
  StackMemory& memory = walk.local.memory;
  const LocalTables& tables = walk.local.tables;
  const Address last_regular_slot = is_foreign ? memory.regular_end() - word : 0;
  Address last_slot = memory.stack().end - word;
  const uint32_t unconfirmed = tables.has_confirmed_all() ? 0 : RuleCache::needs_confirming_bit;
  const RuleCache::View rules = local_compact_rules.view();
  // Copies, since a store through `out` might change the originals for all the compiler knows.
  Address pc = walk.pc;
  Address sp = walk.sp;
  Address fp = walk.fp;
  Address* out = walk.out;
  bool is_trusted = true;
  while (true) {
    const Address slot = choose(rule.from_fp(), fp, sp) + rule.slot_offset();
    if (slot < sp || slot > choose(is_foreign && rule.is_regular(), last_regular_slot, last_slot))
        [[unlikely]] {
      is_trusted = false;
      break;
    }
    if (is_foreign) {
      last_slot = (slot | (sys::min_page_size - 1)) - (word - 1);
      // A fiber that has been waiting is out of the caches. This finds the next page's TLB entry
      // early, and the very slot if frames are alike.
      __builtin_prefetch(to_pointer(slot + frames_ahead * (slot + word - sp)));
    }
    pc = process::peek(slot) & arch::host_code_mask();
    fp = choose(rule.fp_distance() != 0, process::peek(slot - rule.fp_distance()), fp);
    sp = slot + rule.sp_distance();
    *out++ = pc;
    if (!after_step(slot, pc, fp, rule) || out == limit) [[unlikely]] {
      rule = CompactRule();
      break;
    }

    const RuleCache::Key key = FrameAddress::after_call(pc);
    const uint64_t entry = rules.first_choice(key);
    rule = CompactRule(static_cast<uint32_t>(entry));
    if (RuleCache::View::is_first_choice(entry, key, CompactRule::ordinary_bit, unconfirmed))
        [[likely]]
      continue;
    rule = CompactRule(rules.find(key, entry));
    if (rule.is_unloadable() && !tables.confirmed().contains(pc - 1)) rule = CompactRule();
    if (!rule.is_ordinary()) break;
  }
  if (is_foreign) memory.arrive_at(last_slot);
  counts.rule_hits += static_cast<uint32_t>(out - walk.out);
  walk.pc_kind = out == walk.out ? walk.pc_kind : AddressKind::return_address;
  walk.pc = pc;
  walk.sp = sp;
  walk.fp = fp;
  walk.out = out;
  return is_trusted;
}

/// Extends the known part of the stack to the frame's return address, if that can be trusted.
[[gnu::noinline]] inline bool reach_slot(const CompactWalk& walk, CompactRule rule) {
  return walk.local.memory.reach_slot(rule.step_from({walk.pc, walk.sp, walk.fp}));
}

/// Takes a stretch of ordinary steps, starting with `rule`, and returns the rule for the frame at
/// which it stops. That is an ordinary one only if there is no more room.
template <StackKind stack>
[[gnu::always_inline]] inline CompactRule walk_stretch(CompactWalk& walk, CompactRule rule) {
  while (rule.is_ordinary() && walk.out != walk.out_end) {
    if (!step_while_cached<stack>(walk, rule, walk.out_end, [](auto...) { return true; })) {
      if (!reach_slot(walk, rule)) return CompactRule(CompactRule::Oddity::needs_walker);
    } else if (!rule.is_known()) {
      rule = walk.search_for_rule();
    }
  }
  return rule;
}

}  // namespace unspool::unwind
