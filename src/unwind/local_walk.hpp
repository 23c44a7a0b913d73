#pragma once

#include "base/counts.hpp"
#include "unwind/cached_rule.hpp"
#include "unwind/fast/stack_memory.hpp"
#include "unwind/tables/local_rules.hpp"
#include "unwind/tables/local_tables.hpp"
#include "unwind/walker.hpp"

namespace unspool::unwind {

/// What one walk in this process needs. Signal-safe, and may be copied as bytes.
struct LocalWalk {
  Walker walker() {
    return {arch::host, memory, tables, &local_wide_rules, arch::host_code_mask(),
            nullptr,    &memory};
  }

  /// `walker().step(frame)`, only faster.
  Step step(Frame& frame);

  /// `step`, if the frame has made a call and its plain rule is at hand; otherwise false.
  [[gnu::always_inline]] bool step_plainly(Frame& frame) const {
    const RuleCache::Key key = FrameAddress::after_call(frame.pc);
    const uint64_t entry = local_wide_rules.view().first_choice(key);
    const CachedRule cached(static_cast<uint32_t>(entry));
    const Address slot = frame.sp + cached.slot_offset();
    if (!RuleCache::View::is_first_choice(entry, key, CachedRule::plain_bit,
                                          RuleCache::needs_confirming_bit) ||
        frame.is_interrupted() || frame.sp_is_estimate ||
        !memory.stack().contains(slot, sizeof(Address))) [[unlikely]]
      return false;
    const Address pc = process::peek(slot) & arch::host_code_mask();
    if (pc == 0) [[unlikely]]
      return false;
    const WideRule& rule = cached.plain_rule();
    frame.pc = pc;
    frame.sp += static_cast<uint64_t>(rule.cfa_offset);
    frame.guessed = false;
    rule.locate_registers(arch::host, frame.sp, frame.sp, {Location::Kind::memory, slot},
                          frame.registers);
    ++counts.rule_hits;
    return true;
  }

  StackMemory memory;
  LocalTables tables;
};

}  // namespace unspool::unwind
