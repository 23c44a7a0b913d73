#include "unwind/compact_walk.hpp"

#include "unwind/known_guesses.hpp"
#include "unwind/thread_memo.hpp"

namespace unspool::unwind {
namespace {

using Oddity = CompactRule::Oddity;

constexpr uint64_t word = sizeof(Address);
constexpr size_t min_room_for_memo = 4;
/// A stretch of ordinary frames that ends at an odd one takes the memo if it is this long.
constexpr size_t min_stretch_for_memo = 8;
constexpr int max_stretches_with_memo = 3;

/// In place of a rule: the memo has led to the outermost frame.
constexpr CompactRule memo_has_finished;

size_t room_of(const CompactWalk& walk) { return static_cast<size_t>(walk.out_end - walk.out); }

/// Some threads start with a null return address. The hot loop saves a test by storing it.
StopReason drop_null_address(CompactWalk& walk) {
  if (walk.pc == 0 && !walk.exact) --walk.out;
  return StopReason::end_of_stack;
}

[[gnu::noinline]] StepResult stop_at_odd_frame(CompactWalk& walk, CompactRule rule) {
  const StackMemory& memory = walk.process.memory;
  StepResult stop;
  if (rule.is(Oddity::outermost)) {
    stop = drop_null_address(walk);
  } else if (rule.is(Oddity::no_tables) && !walk.exact && walk.out != walk.out_end) {
    stop = recall_dead_end(memory, {walk.pc, walk.sp, walk.fp});
  }
  if (stop) memory.note_end(walk.sp);
  return stop;
}

[[gnu::noinline]] CompactRule make_rule(const CompactWalk& walk) {
  if (walk.pc == 0 && !walk.exact) return CompactRule(Oddity::outermost);
  const RuleCache::Key key{walk.pc, walk.exact};
  const Walker walker = walk.process.walker();
  Plan plan;
  if (const Status status = walker.plan(walk.pc, walk.exact, plan); !status) {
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
  walk.process.tables.cache(local_compact_rules, key, rule.bits());
  return rule;
}

/// Frames of both kinds are mixed at random, so a branch here would often be mispredicted.
Address choose(bool condition, Address if_true, Address if_false) {
  return __builtin_expect_with_probability(condition, true, 0.5) ? if_true : if_false;
}

enum class Stack : uint8_t { own, foreign };

/// The hot loop: applies `rule` and then each ordinary rule that the cache has ready, until it has
/// stored up to `limit` or `after_step` says to stop. False if it stops at a step that it cannot
/// trust by itself; `rule` is then that frame's.
template <Stack stack, class AfterStep>
[[gnu::always_inline]] inline bool step_while_cached(CompactWalk& walk, CompactRule& rule,
                                                     const Address* limit, AfterStep after_step) {
  StackMemory& memory = walk.process.memory;
  const Address last_regular_slot = stack == Stack::foreign ? memory.regular_end() - word : 0;
  Address last_slot = memory.stack().end - word;
  // This comes before the view, which might otherwise be older than what was confirmed.
  const uint32_t unconfirmed =
      walk.process.tables.has_confirmed_all() ? 0 : RuleCache::unloadable_bit;
  const RuleCache::View rules = local_compact_rules.view();
  // Copies, since a store through `out` might change the originals for all the compiler knows.
  Address pc = walk.pc;
  Address sp = walk.sp;
  Address fp = walk.fp;
  Address* out = walk.out;
  bool is_trusted = true;
  while (true) {
    const Address slot = choose(rule.from_fp(), fp, sp) + rule.slot_offset();
    const bool is_regular = stack == Stack::foreign && rule.is_regular();
    if (slot < sp || slot > choose(is_regular, last_regular_slot, last_slot)) [[unlikely]] {
      is_trusted = false;
      break;
    }
    if (stack == Stack::foreign) last_slot = (slot | (sys::min_page_size - 1)) - (word - 1);
    pc = target::peek(slot) & arch::host_code_mask();
    fp = choose(rule.fp_distance() != 0, target::peek(slot - rule.fp_distance()), fp);
    sp = slot + rule.sp_distance();
    *out++ = pc;
    if (!after_step(slot, pc, fp, rule) || out == limit) [[unlikely]]
      break;

    const RuleCache::Key key{pc, false};
    const uint64_t entry = rules.first_choice(key);
    rule = CompactRule(static_cast<uint32_t>(entry));
    if (RuleCache::View::is_first_choice(entry, key, CompactRule::ordinary_bit, unconfirmed))
        [[likely]]
      continue;
    rule = CompactRule(rules.find(key, entry));
    if (!rule.is_ordinary() ||
        (rule.is_unloadable() && !walk.process.tables.confirmed().contains(pc - 1)))
      break;
  }
  if (stack == Stack::foreign) memory.arrive_at(last_slot);
  counts.rule_hits += static_cast<uint32_t>(out - walk.out);
  walk.exact = walk.exact && out == walk.out;
  walk.pc = pc;
  walk.sp = sp;
  walk.fp = fp;
  walk.out = out;
  return is_trusted;
}

/// Extends the known part of the stack to the frame's return address, if that can be trusted.
bool reach_slot(const CompactWalk& walk, CompactRule rule) {
  return walk.process.memory.reach_slot(
      {walk.pc, walk.sp, (rule.from_fp() ? walk.fp : walk.sp) + rule.slot_offset(),
       rule.from_fp() ? StackStep::Base::other_register : StackStep::Base::stack_pointer});
}

// Each of the following takes a stretch of ordinary steps, starting with `rule`, and returns the
// rule for the frame at which it stops. That is an ordinary one only if there is no more room.

template <Stack stack>
[[gnu::noinline]] CompactRule run_without_memo(CompactWalk& walk, CompactRule rule) {
  while (rule.is_ordinary() && walk.out != walk.out_end) {
    if (step_while_cached<stack>(walk, rule, walk.out_end, [](auto...) { return true; })) {
      rule = walk.find_rule();
    } else if (!reach_slot(walk, rule)) {
      return CompactRule(Oddity::needs_walker);
    }
  }
  return rule;
}

CompactRule run_without_memo(CompactWalk& walk, CompactRule rule) {
  return walk.process.memory.is_on_own_stack() ? run_without_memo<Stack::own>(walk, rule)
                                               : run_without_memo<Stack::foreign>(walk, rule);
}

void go_on_from(const Memo::Step& step, CompactWalk& walk) {
  walk.sp = step.slot + step.rule.sp_distance();
  walk.fp = step.fp;
  walk.process.memory.arrive_at(step.slot);
}

/// For a stretch that has not met the memo. `is_kept` tells whether it has taken its place.
[[gnu::noinline]] CompactRule finish_alone(CompactWalk& walk, Memo& memo, CompactRule rule,
                                           const Address* first, uint32_t generation,
                                           bool& is_kept) {
  const std::span<const Address> found(first, walk.out);
  // The memo has no entry by which to confirm the rule of the outermost frame.
  const Memo::End end = rule.is_ordinary()                                    ? Memo::End::no_room
                        : rule.is(Oddity::outermost) && !rule.is_unloadable() ? Memo::End::outermost
                        : rule.is(Oddity::signal_return) ? Memo::End::signal
                                                         : Memo::End::odd_frame;
  is_kept = end == Memo::End::no_room
                ? walk.out == walk.out_end
                : end == Memo::End::outermost || found.size() >= min_stretch_for_memo;
  if (is_kept) memo.replace(found, end, generation, walk.process.memory.is_on_own_stack());
  if (is_kept || end == Memo::End::no_room) {
    thread_memo.release(false);
  } else {
    thread_memo.let_go();
  }
  return run_without_memo(walk, rule);
}

template <Stack stack>
[[gnu::noinline]] CompactRule run_with(CompactWalk& walk, Memo& memo, CompactRule rule,
                                       bool& is_kept) {
  const uint32_t generation = rule_generation.load(std::memory_order_acquire);
  const Address* const first = walk.out;
  const Address* const limit = first + std::min(room_of(walk), Memo::capacity);
  Memo::Step* steps = memo.begin_steps({walk.exact ? 0 : walk.pc, walk.sp, walk.fp});
  // No entry before this is worth replaying: one between it and here has changed.
  size_t first_useful = 0;
  do {
    const auto record = [&](Address slot, Address pc, Address fp, CompactRule used) {
      *steps++ = {slot, fp, used};
      return !memo.has_read(memo.entry_for(slot), slot, pc);
    };
    if (!step_while_cached<stack>(walk, rule, limit, record)) [[unlikely]] {
      if (reach_slot(walk, rule)) continue;
      thread_memo.let_go();
      return CompactRule(Oddity::needs_walker);
    }
    const Address slot = steps[-1].slot;
    const size_t joined = memo.entry_for(slot);
    const size_t rest = Memo::capacity - 1 - joined;
    if (memo.has_read(joined, slot, walk.pc) && memo.joins(joined, walk.sp, walk.fp) &&
        joined >= first_useful && (memo.end() != Memo::End::no_room || rest >= room_of(walk)))
        [[likely]] {
      const size_t count = std::min(rest, room_of(walk));
      const size_t replayed =
          memo.may_read(slot + word, joined + count) ? memo.replay(joined + 1, count, walk.out) : 0;
      if (replayed == count && memo.rules_hold(joined, count, walk.process.tables)) [[likely]] {
        const std::span<const Address> found(first, walk.out);
        walk.out += count;
        walk.pc = walk.out[-1];
        counts.memo_hits += static_cast<uint32_t>(count);
        const Memo::End end = count == rest ? memo.end() : Memo::End::no_room;
        if (end > Memo::End::no_room) [[unlikely]]
          go_on_from(memo.last_step(), walk);
        memo.splice(joined, found, generation);
        thread_memo.release(count * 2 >= found.size());
        is_kept = true;
        if (end == Memo::End::outermost) [[likely]]
          return memo_has_finished;
        if (end == Memo::End::no_room) return CompactRule(CompactRule::ordinary_bit);
        return run_without_memo(walk, walk.find_rule());
      }
      first_useful = joined + 1 + replayed;
    }
    rule = walk.find_rule();
  } while (rule.is_ordinary() && walk.out != limit);
  return finish_alone(walk, memo, rule, first, generation, is_kept);
}

bool suits_memo(const CompactWalk& walk) {
  const StackMemory& memory = walk.process.memory;
  return room_of(walk) >= min_room_for_memo && walk.sp <= memory.stack().end &&
         (memory.trust() == StackMemory::Trust::running || memory.is_on_own_stack());
}

}  // namespace

[[gnu::noinline]] CompactRule CompactWalk::search_for_rule() const {
  const RuleCache::Key key{pc, exact};
  CompactRule rule(local_compact_rules.view().find(key));
  if (rule.is_unloadable()) {
    // Look again afterwards: the old code's rules may have been erased meanwhile.
    const bool confirmed = process.tables.confirm(TraceEntry{pc, exact}.lookup_address());
    rule = CompactRule(confirmed ? local_compact_rules.view().find(key) : 0);
  }
  return rule.is_known() ? rule : make_rule(*this);
}

StepResult CompactWalk::run(bool may_use_memo) {
  CompactRule rule = find_rule();
  for (int memo_tries = may_use_memo ? max_stretches_with_memo : 0;;) {
    if (!rule.is_ordinary()) [[unlikely]] {
      if (!rule.is(Oddity::outermost)) rule = step_oddly(rule);
      if (!rule.is_ordinary()) return stop_at_odd_frame(*this, rule);
    }
    if (out == out_end) return StopReason::buffer_full;
    StackMemory& memory = process.memory;
    if ((sp < memory.stack().start + StackMemory::margin || memory.stack().end == 0) &&
        !memory.move_to(sp)) [[unlikely]]
      return std::nullopt;

    Memo* memo = memo_tries != 0 && suits_memo(*this) ? thread_memo.acquire() : nullptr;
    if (memo == nullptr) {
      rule = run_without_memo(*this, rule);
      continue;
    }
    bool is_kept = false;
    rule = memory.is_on_own_stack() ? run_with<Stack::own>(*this, *memo, rule, is_kept)
                                    : run_with<Stack::foreign>(*this, *memo, rule, is_kept);
    if (!rule.is_known()) [[likely]]
      return drop_null_address(*this);
    memo_tries = is_kept ? 0 : memo_tries - 1;
  }
}

void start_at_context(LocalProcess& process, const arch::CallSite& running, Address sp) {
  StackMemory& memory = process.memory;
  const bool is_near = sp >= running.sp && sp <= align_up(running.sp, sys::min_page_size);
  if (!is_near && memory.start_on_known_stack(sp)) return;
  memory.start_at_caller(running.sp);
  if (is_near) return;

  // A handler is seldom far from its signal's frame, or a function from its own context.
  constexpr int max_distance = 16;
  Address unwanted = 0;
  CompactWalk walk{running.pc, running.sp, running.fp, false, nullptr, &unwanted + 1, process};
  for (int steps = 0; steps < max_distance; ++steps) {
    walk.out = &unwanted;
    const bool has_ended =
        walk.run(false).value_or(StopReason::buffer_full) != StopReason::buffer_full;
    if (walk.sp == sp) return;
    if (has_ended || walk.out == &unwanted) break;
  }
  memory = StackMemory(StackMemory::Trust::registered);
}

}  // namespace unspool::unwind
