// The compact walk's steps through frames that are not ordinary. Each leaves to the walker whatever
// it is not sure of.

#include "unwind/compact_walk.hpp"
#include "unwind/known_guesses.hpp"

namespace unspool::unwind {
namespace {

using arch::CallSite;
using Oddity = CompactRule::Oddity;
using target::peek;

constexpr uint64_t word = sizeof(Address);

bool step_checked(StackMemory& memory, CallSite& at, CompactRule rule) {
  const StackStep step = rule.step_from(at);
  const Address slot = step.slot;
  if (!memory.reach_slot(step)) return false;
  const Address caller = peek(slot) & arch::host_code_mask();
  if (!Fact::return_address(caller).is_known()) return false;
  at = {caller, slot + rule.sp_distance(),
        rule.fp_distance() != 0 ? peek(slot - rule.fp_distance()) : at.fp};
  return true;
}

bool step_realigned(StackMemory& memory, CallSite& at, CompactRule rule) {
  constexpr StackStep::Base base = StackStep::Base::other_register;
  if (!memory.reach_slot({at.pc, at.sp, at.fp + word, base})) return false;
  const Address cfa = peek(at.fp - rule.cfa_distance());
  const Address fp = peek(at.fp);
  if (!memory.reach_slot({at.pc, at.sp, cfa - word, base})) return false;
  at = {peek(cfa - word), cfa, fp};
  return true;
}

bool step_by_frame_record(StackMemory& memory, CallSite& at) {
  const Address caller = recall_frame_record(memory, at);
  if (caller != 0) at = {caller, at.fp + 2 * word, peek(at.fp)};
  return caller != 0;
}

[[gnu::noinline]] bool step_over_signal(CompactWalk& walk) {
  using arch::host;
  StackMemory& memory = walk.process.memory;
  if (!memory.reach_signal_context(walk.pc, walk.sp)) return false;
  const Address context = walk.sp + host.signal_context_offset;
  const Address sp = peek(context + host.context_offsets[host.sp]);
  if (!walk.detours.take(walk.sp, walk.exact, sp)) return false;
  walk.pc = peek(context + host.context_offsets[host.pc]);
  walk.sp = sp;
  walk.fp = peek(context + host.context_offsets[host.fp]);
  walk.exact = true;
  walk.context = context;
  if (walk.first_exact == nullptr) walk.first_exact = walk.out;
  *walk.out++ = walk.pc;
  ++counts.rule_hits;
  memory.pass_signal(context, sp);
  return true;
}

/// Takes the steps that stay on the stack, while the cache has their rules ready. Returns whether
/// it has taken any.
bool step_along_stack(CompactWalk& walk, CompactRule rule) {
  StackMemory& memory = walk.process.memory;
  const RuleCache::View rules = local_compact_rules.view();
  const AddressRange confirmed = walk.process.tables.confirmed();
  // Copies, since a store through `out` might change the originals for all the compiler knows.
  CallSite at{walk.pc, walk.sp, walk.fp};
  Address* out = walk.out;
  const Address* first_guess = walk.first_guess;
  while (true) {
    const Oddity oddity = rule.oddity();
    const bool has_stepped = oddity == Oddity::checked ? step_checked(memory, at, rule)
                             : oddity == Oddity::realigned
                                 ? step_realigned(memory, at, rule)
                                 : oddity == Oddity::no_tables && step_by_frame_record(memory, at);
    if (!has_stepped) break;
    if (first_guess == nullptr && (oddity == Oddity::no_tables || rule.is_guess()))
      first_guess = out;
    *out++ = at.pc;
    if (out == walk.out_end) break;
    rule = CompactRule(rules.find({at.pc, false}));
    if (rule.is_ordinary() || (rule.is_unloadable() && !confirmed.contains(at.pc - 1))) break;
  }
  if (out == walk.out) return false;
  counts.rule_hits += static_cast<uint32_t>(out - walk.out);
  walk.pc = at.pc;
  walk.sp = at.sp;
  walk.fp = at.fp;
  walk.exact = false;
  walk.out = out;
  walk.first_guess = first_guess;
  return true;
}

}  // namespace

CompactRule CompactWalk::step_oddly(CompactRule rule) {
  for (; !rule.is_ordinary() && out != out_end; rule = find_rule()) {
    // An interrupted function may have yet to make its frame record.
    if (exact && rule.is(Oddity::no_tables)) break;
    if (!(rule.is(Oddity::signal_return) ? step_over_signal(*this) : step_along_stack(*this, rule)))
      break;
  }
  return rule;
}

}  // namespace unspool::unwind
