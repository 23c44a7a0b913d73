#include "unwind/fast/compact_walk.hpp"

#include "unwind/fast/memo_steps.hpp"
#include "unwind/guess/known_guesses.hpp"

namespace unspool::unwind {
namespace {

using Oddity = CompactRule::Oddity;

constexpr size_t min_room_for_memo = 4;
constexpr int max_stretches_with_memo = 3;

/// Some threads start with a null return address. The hot loop saves a test by storing it.
StopReason drop_null_address(CompactWalk& walk) {
  if (walk.address() == FrameAddress::after_call(0)) --walk.out;
  return StopReason::end_of_stack;
}

[[gnu::noinline]] Step stop_at_odd_frame(const CompactWalk& walk, CompactRule rule) {
  if (!rule.is(Oddity::no_tables) || walk.is_interrupted() || walk.room() == 0)
    return Step::taken();
  const std::optional<StopReason> reason =
      recall_dead_end(walk.local.memory, {walk.pc, walk.sp, walk.fp});
  if (!reason) return Step::taken();
  walk.local.memory.note_end(walk.sp);
  return *reason;
}

[[gnu::noinline]] CompactRule make_rule(const CompactWalk& walk) {
  if (walk.address() == FrameAddress::after_call(0)) return CompactRule(Oddity::outermost);
  const RuleCache::Key key = walk.address();
  const Walker walker = walk.local.walker();
  Plan plan;
  if (const Status status = walker.plan(key, plan); !status) {
    // The walker keeps what it has made of code without tables.
    const WideRule* guess =
        status.error().kind == ErrorKind::not_found ? walker.cached_rule(key) : nullptr;
    if (guess == nullptr) return CompactRule(Oddity::needs_walker);
    plan.rule = *guess;
    plan.found.lifetime = Lifetime::while_confirmed;
  }
  // This keeps what may not be cached out of the memo too.
  if (plan.found.lifetime == Lifetime::this_step) return CompactRule(Oddity::needs_walker);
  const CompactRule rule = CompactRule::from(plan.rule, plan.found.lifetime != Lifetime::permanent);
  walk.local.tables.cache(local_compact_rules, key, rule.bits());
  return rule;
}

bool suits_memo(const CompactWalk& walk) {
  const StackMemory& memory = walk.local.memory;
  return walk.room() >= min_room_for_memo && walk.sp <= memory.stack().end &&
         (memory.is_on_own_stack() || memory.trust() == StackMemory::Trust::running);
}

/// Takes a stretch of ordinary steps from `rule` on, with the memo if `memo_tries` allows. Unless
/// the walk has ended, `rule` is then that of the frame at which it stands.
template <StackKind stack>
[[gnu::always_inline]] inline Step take_stretch(CompactWalk& walk, CompactRule& rule,
                                                int& memo_tries) {
  if (Memo* memo = memo_tries != 0 && suits_memo(walk) ? thread_memo.acquire() : nullptr) {
    const MemoStretch::Outcome outcome = MemoStretch(walk, *memo).run<stack>(rule);
    if (outcome == MemoStretch::Outcome::whole_walk) [[likely]]
      return drop_null_address(walk);
    if (outcome == MemoStretch::Outcome::full_buffer) return StopReason::buffer_full;
    memo_tries = outcome == MemoStretch::Outcome::kept ? 0 : memo_tries - 1;
  } else {
    rule = walk_stretch<stack>(walk, rule);
  }
  return Step::taken();
}

[[gnu::noinline]] Step take_foreign_stretch(CompactWalk& walk, CompactRule& rule, int& memo_tries) {
  return take_stretch<StackKind::foreign>(walk, rule, memo_tries);
}

}  // namespace

[[gnu::noinline]] CompactRule CompactWalk::search_for_rule() const {
  const RuleCache::Key key = address();
  CompactRule rule(local_compact_rules.view().find(key));
  if (rule.is_unloadable()) {
    // Look again afterwards: the old code's rules may have been erased meanwhile.
    const bool confirmed = local.tables.confirm(key.for_lookup());
    rule = CompactRule(confirmed ? local_compact_rules.view().find(key) : 0);
  }
  return rule.is_known() ? rule : make_rule(*this);
}

Step CompactWalk::run(MemoUse memo_use) {
  CompactRule rule = find_rule();
  StackMemory& memory = local.memory;
  for (int memo_tries = memo_use == MemoUse::where_it_pays ? max_stretches_with_memo : 0;;) {
    if (!rule.is_ordinary()) {
      if (rule.is(Oddity::outermost)) [[likely]] {
        memory.note_end(sp);
        return drop_null_address(*this);
      }
      rule = step_oddly(rule);
      if (rule.is(Oddity::outermost)) continue;
      if (!rule.is_ordinary()) return stop_at_odd_frame(*this, rule);
    }
    if (out == out_end) return StopReason::buffer_full;
    if ((sp < memory.stack().start + StackMemory::margin || memory.stack().end == 0) &&
        !memory.move_to(sp)) [[unlikely]]
      return Step::taken();

    if (memory.is_on_own_stack()) [[likely]] {
      const Step outcome = take_stretch<StackKind::own>(*this, rule, memo_tries);
      if (outcome.ended()) return outcome;
    } else {
      // Copies, so that the originals can stay in registers.
      CompactRule next = rule;
      int tries = memo_tries;
      const Step outcome = take_foreign_stretch(*this, next, tries);
      if (outcome.ended()) return outcome;
      rule = next;
      memo_tries = tries;
    }
  }
}

void start_at_context(LocalWalk& local, const arch::CallSite& running, Address sp) {
  StackMemory& memory = local.memory;
  const bool is_near = sp >= running.sp && sp <= align_up(running.sp, sys::min_page_size);
  if (!is_near && memory.start_on_known_stack(sp)) return;
  memory.start_at_caller(running.sp);
  if (is_near) return;

  // A handler is seldom far from its signal's frame, or a function from its own context.
  constexpr int max_distance = 16;
  Address unwanted = 0;
  CompactWalk walk{running.pc, running.sp,    running.fp, AddressKind::return_address,
                   nullptr,    &unwanted + 1, local};
  for (int steps = 0; steps < max_distance; ++steps) {
    walk.out = &unwanted;
    const Step outcome = walk.run(MemoUse::never);
    const bool has_ended = outcome.ended() && !outcome.ended_with(StopReason::buffer_full);
    if (walk.sp == sp) return;
    if (has_ended || walk.out == &unwanted) break;
  }
  memory = StackMemory(StackMemory::Trust::registered);
}

}  // namespace unspool::unwind
