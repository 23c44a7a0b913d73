#pragma once

#include <utility>

#include "unwind/fast/ordinary_steps.hpp"
#include "unwind/guess/known_guesses.hpp"

namespace unspool::unwind {

/// The compact walk's loop for frames whose `CompactRule` is not ordinary. It takes the odd steps
/// that stay on the stack, and short runs of ordinary ones between them. It leaves to the walker
/// whatever it is not sure of. Signal-safe.
class OddStretch {
 public:
  explicit OddStretch(CompactWalk& walk) : walk_(walk) {}

  /// Like `step_while_cached`, but returns whether it has taken any step.
  template <class AfterStep>
  [[gnu::always_inline]] bool run(CompactRule rule, const Address* limit, AfterStep after_step) {
    const LocalTables& tables = walk_.local.tables;
    const bool has_confirmed_all = tables.has_confirmed_all();
    const RuleCache::View rules = local_compact_rules.view();
    Address* out = walk_.out;
    // Where odd frames come one after another, the way to the hot loop and back would not pay.
    const size_t patience = std::exchange(walk_.has_met_odd_frame, true) ? max_ordinary_run : 0;
    for (size_t ordinary_run = 0; step(rule, out);) {
      *out++ = at_.pc;
      if (!after_step(at_.sp - rule.sp_distance(), at_.pc, at_.fp, rule) || out == limit) break;
      rule = CompactRule(rules.find(FrameAddress::after_call(at_.pc)));
      ordinary_run = rule.is_ordinary() ? ordinary_run + 1 : 0;
      if (ordinary_run > patience) break;
      if (!has_confirmed_all && rule.is_unloadable() && !tables.confirmed().contains(at_.pc - 1))
        break;
    }
    if (out == walk_.out) return false;
    counts.rule_hits += static_cast<uint32_t>(out - walk_.out);
    walk_.pc = at_.pc;
    walk_.sp = at_.sp;
    walk_.fp = at_.fp;
    walk_.pc_kind = AddressKind::return_address;
    walk_.out = out;
    return true;
  }

 private:
  using Oddity = CompactRule::Oddity;

  static constexpr uint64_t word = sizeof(Address);
  /// A longer run may be in the memo.
  static constexpr size_t max_ordinary_run = 12;

  [[gnu::always_inline]] bool step(CompactRule rule, const Address* out) {
    if (rule.is(Oddity::realigned)) return step_realigned(rule);
    if (rule.is_ordinary()) return step_by_offsets(rule);
    const bool has_stepped = rule.is(Oddity::no_tables)
                                 ? step_by_frame_record()
                                 : rule.needs_call_check() && step_by_offsets(rule);
    if (has_stepped && walk_.first_guess == nullptr && rule.is_guess()) walk_.first_guess = out;
    return has_stepped;
  }

  [[gnu::always_inline]] bool step_by_offsets(CompactRule rule) {
    const StackStep step = rule.step_from(at_);
    if (!reach(step.slot, step.base)) return false;
    const Address caller = process::peek(step.slot) & arch::host_code_mask();
    if (!rule.is_ordinary() && !Fact::return_address(caller).is_known()) return false;
    at_ = {caller, step.slot + rule.sp_distance(),
           choose(rule.fp_distance() != 0, process::peek(step.slot - rule.fp_distance()), at_.fp)};
    return true;
  }

  [[gnu::always_inline]] bool step_realigned(CompactRule rule) {
    if (!reach(at_.fp + word)) return false;
    const Address cfa = process::peek(at_.fp - rule.cfa_distance());
    // Realigning stays within a page. The memo relies on that when it reads the slot first.
    if (((at_.fp + 2 * word) ^ (cfa - word)) >= sys::min_page_size || !reach(cfa - word))
      return false;
    at_ = {process::peek(cfa - word), cfa, process::peek(at_.fp)};
    return true;
  }

  [[gnu::always_inline]] bool step_by_frame_record() {
    if (!may_have_frame_record(at_.sp, at_.fp) || !reach(at_.fp + word)) return false;
    const Address caller = process::peek(at_.fp + word) & arch::host_code_mask();
    if (!frame_record_fact(at_, caller).is_known()) return false;
    at_ = {caller, at_.fp + 2 * word, process::peek(at_.fp)};
    return true;
  }

  /// Whether the slot can be read without a probe.
  [[gnu::always_inline]] bool reach(Address slot,
                                    StackStep::Base base = StackStep::Base::other_register) {
    if (slot >= at_.sp && slot <= last_slot_) [[likely]]
      return true;
    StackMemory& memory = walk_.local.memory;
    if (!memory.reach_slot({at_.pc, at_.sp, slot, base})) return false;
    if (at_.sp >= memory.stack().start + StackMemory::margin)
      last_slot_ = memory.stack().end - word;
    return true;
  }

  CompactWalk& walk_;
  /// A copy, since a store through `out` might change the walk's for all the compiler knows.
  arch::CallSite at_{walk_.pc, walk_.sp, walk_.fp};
  /// From sp up to here, any slot can be read with its margin.
  Address last_slot_ = 0;
};

}  // namespace unspool::unwind
