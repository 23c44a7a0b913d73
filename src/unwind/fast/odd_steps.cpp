// The compact walk's steps through frames that are not ordinary. Each leaves to the walker whatever
// it is not sure of.

#include "unwind/fast/memo_steps.hpp"
#include "unwind/fast/odd_stretch.hpp"

namespace unspool::unwind {
namespace {

using Oddity = CompactRule::Oddity;
using process::peek;

[[gnu::noinline]] bool step_over_signal(CompactWalk& walk) {
  using arch::host;
  StackMemory& memory = walk.local.memory;
  if (!memory.reach_signal_context(walk.pc, walk.sp)) return false;
  const Address context = walk.sp + host.signal_context_offset;
  const Address sp = peek(context + host.context_offsets[host.sp]);
  if (!walk.detours.take(walk.pc_kind, walk.sp, sp)) return false;
  walk.pc = peek(context + host.context_offsets[host.pc]);
  walk.sp = sp;
  walk.fp = peek(context + host.context_offsets[host.fp]);
  walk.pc_kind = AddressKind::interrupted;
  walk.context = context;
  if (walk.first_interrupted == nullptr) walk.first_interrupted = walk.out;
  *walk.out++ = walk.pc;
  ++counts.rule_hits;
  memory.pass_signal(context, sp);
  return true;
}

[[gnu::noinline]] bool step_along_stack(CompactWalk& walk, CompactRule rule) {
  return OddStretch(walk).run(rule, walk.out_end, [](auto...) { return true; });
}

}  // namespace

bool record_odd_steps(CompactWalk& walk, CompactRule rule, const Address* limit,
                      StepRecorder recorder) {
  return OddStretch(walk).run(rule, limit, recorder);
}

CompactRule CompactWalk::step_oddly(CompactRule rule) {
  for (; !rule.is_ordinary() && out != out_end; rule = find_rule()) {
    // An interrupted function may have yet to make its frame record.
    if (is_interrupted() && rule.is(Oddity::no_tables)) break;
    if (!(rule.is(Oddity::signal_return) ? step_over_signal(*this) : step_along_stack(*this, rule)))
      break;
  }
  return rule;
}

}  // namespace unspool::unwind
