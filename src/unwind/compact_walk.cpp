#include "unwind/compact_walk.hpp"

#include "unwind/module_guard.hpp"
#include "unwind/thread_memo.hpp"

namespace unspool::unwind {
namespace {

constexpr size_t min_room_for_memo = 4;

size_t room_of(const CompactWalk& walk) { return static_cast<size_t>(walk.out_end - walk.out); }

/// Some threads start with a null return address. The hot loop saves a test by storing it.
StopReason drop_null_address(CompactWalk& walk) {
  if (walk.pc == 0 && !walk.exact) --walk.out;
  return StopReason::end_of_stack;
}

StepResult stop_at(CompactWalk& walk, CompactRule rule) {
  if (rule.is_outermost()) return drop_null_address(walk);
  return rule.is_ordinary() ? StepResult(StopReason::buffer_full) : std::nullopt;
}

[[gnu::noinline]] CompactRule make_rule(const CompactWalk& walk) {
  if (walk.pc == 0 && !walk.exact)
    return CompactRule::from(WideRule{WideRule::Kind::outermost}, false);
  Plan plan;
  if (!walk.process.walker().plan(walk.pc, walk.exact, plan) ||
      plan.found.lifetime == Lifetime::this_step) {
    // Keeps what may not be cached out of the memo too.
    return CompactRule::needs_walker();
  }
  const CompactRule rule = CompactRule::from(plan.rule, plan.found.lifetime != Lifetime::permanent);
  local_compact_rules.insert({walk.pc, walk.exact}, rule.bits());
  return rule;
}

[[gnu::noinline]] CompactRule search_for_rule(const CompactWalk& walk) {
  const RuleCache::Key key{walk.pc, walk.exact};
  CompactRule rule(local_compact_rules.view().find(key));
  if (rule.is_unloadable()) {
    // Look again afterwards: another thread may have replaced the old module's rules meanwhile.
    const bool confirmed =
        walk.process.tables.confirm(TraceEntry{walk.pc, walk.exact}.lookup_address());
    rule = CompactRule(confirmed ? local_compact_rules.view().find(key) : 0);
  }
  return rule.is_known() ? rule : make_rule(walk);
}

[[gnu::always_inline]] inline CompactRule find_rule(const CompactWalk& walk) {
  const RuleCache::Key key{walk.pc, walk.exact};
  const uint64_t entry = local_compact_rules.view().first_choice(key);
  if (!RuleCache::View::is_first_choice(entry, key, CompactRule::ordinary_bit)) [[unlikely]]
    return search_for_rule(walk);
  return CompactRule(RuleCache::View::value_of(entry));
}

/// Frames of both kinds are mixed at random, so a branch here would often be mispredicted.
Address choose(bool condition, Address if_true, Address if_false) {
  return __builtin_expect_with_probability(condition, true, 0.5) ? if_true : if_false;
}

/// The hot loop: applies `rule` and then each ordinary rule that the cache has ready, until it has
/// stored up to `limit` or `after_step` says to stop. False if a frame's slot is not in [sp, top).
template <class AfterStep>
[[gnu::always_inline]] inline bool step_while_cached(CompactWalk& walk, CompactRule rule,
                                                     Address top, const Address* limit,
                                                     AfterStep after_step) {
  const RuleCache::View rules = local_compact_rules.view();
  const Address last_slot = top - sizeof(Address);
  // Copies, since a store through `out` might change the originals for all the compiler knows.
  Address pc = walk.pc;
  Address sp = walk.sp;
  Address fp = walk.fp;
  Address* out = walk.out;
  bool is_inside = true;
  while (true) {
    const Address slot = choose(rule.from_fp(), fp, sp) + rule.slot_offset();
    if (slot < sp || slot > last_slot) [[unlikely]] {
      is_inside = false;
      break;
    }
    pc = target::peek(slot) & arch::host_code_mask();
    fp = choose(rule.fp_distance() != 0, target::peek(slot - rule.fp_distance()), fp);
    sp = slot + rule.sp_distance();
    *out++ = pc;
    if (!after_step(slot, pc, fp, rule) || out == limit) [[unlikely]]
      break;

    const RuleCache::Key key{pc, false};
    const uint64_t entry = rules.first_choice(key);
    rule = CompactRule(static_cast<uint32_t>(entry));
    if (RuleCache::View::is_first_choice(entry, key, CompactRule::ordinary_bit)) [[likely]]
      continue;
    if (!RuleCache::View::is_first_choice(entry, key,
                                          CompactRule::ordinary_bit | RuleCache::unloadable_bit)) {
      rule = CompactRule(rules.find(key));
    }
    if (!rule.is_ordinary() ||
        (rule.is_unloadable() && !walk.process.tables.confirmed().contains(pc - 1)))
      break;
  }
  walk.exact = walk.exact && out == walk.out;
  walk.pc = pc;
  walk.sp = sp;
  walk.fp = fp;
  walk.out = out;
  return is_inside;
}

[[gnu::noinline]] StepResult run_without_memo(CompactWalk& walk, CompactRule rule, Address top) {
  for (; rule.is_ordinary() && walk.out != walk.out_end; rule = find_rule(walk)) {
    if (!step_while_cached(walk, rule, top, walk.out_end, [](auto...) { return true; }))
      return std::nullopt;
  }
  return stop_at(walk, rule);
}

/// Ends a walk that has not met the memo, at a frame with this rule.
[[gnu::noinline]] StepResult finish_alone(CompactWalk& walk, Memo& memo, CompactRule rule,
                                          const Address* first, uint32_t generation, Address top) {
  if (!rule.is_outermost() && !rule.is_ordinary()) {
    thread_memo.let_go();
    return std::nullopt;
  }
  // The memo has no entry by which to confirm the module of the outermost frame.
  if (rule.is_ordinary() ? walk.out == walk.out_end : !rule.is_unloadable()) {
    memo.replace({first, walk.out}, rule.is_outermost(), generation);
  }
  thread_memo.release(false);
  return run_without_memo(walk, rule, top);
}

[[gnu::always_inline]] inline StepResult run_with(CompactWalk& walk, Memo& memo, CompactRule rule,
                                                  Address top) {
  const uint32_t generation = module_generation.load(std::memory_order_acquire);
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
    if (!step_while_cached(walk, rule, top, limit, record)) [[unlikely]] {
      thread_memo.let_go();
      return std::nullopt;
    }
    const Address slot = steps[-1].slot;
    const size_t joined = memo.entry_for(slot);
    const size_t rest = Memo::capacity - 1 - joined;
    if (memo.has_read(joined, slot, walk.pc) && memo.joins(joined, walk.sp, walk.fp) &&
        joined >= first_useful && (memo.is_complete() || rest >= room_of(walk))) [[likely]] {
      const size_t count = std::min(rest, room_of(walk));
      const size_t replayed = memo.replay(joined + 1, count, walk.out);
      if (replayed == count && memo.modules_unchanged(joined, count, walk.process.tables))
          [[likely]] {
        const bool is_whole = count == rest && memo.is_complete();
        const std::span<const Address> found(first, walk.out);
        memo.splice(joined, found, generation);
        thread_memo.release(count * 2 >= found.size());
        walk.out += count;
        walk.pc = walk.out[-1];
        return is_whole ? drop_null_address(walk) : StopReason::buffer_full;
      }
      first_useful = joined + 1 + replayed;
    }
    rule = find_rule(walk);
  } while (rule.is_ordinary() && walk.out != limit);
  return finish_alone(walk, memo, rule, first, generation, top);
}

}  // namespace

StepResult CompactWalk::run(bool may_use_memo) {
  const CompactRule rule = find_rule(*this);
  if (!rule.is_ordinary() || out == out_end) [[unlikely]]
    return stop_at(*this, rule);
  constexpr uint64_t margin = CompactRule::max_fp_distance;
  if (!process.memory.reach(sp - margin, margin + sizeof(Address))) [[unlikely]]
    return std::nullopt;
  const Address top = process.memory.window().end;

  // Any other stack may be gone by the next walk.
  if (may_use_memo && top == target::known_thread_stack().end &&
      room_of(*this) >= min_room_for_memo) [[likely]] {
    if (Memo* memo = thread_memo.acquire()) [[likely]]
      return run_with(*this, *memo, rule, top);
  }
  return run_without_memo(*this, rule, top);
}

}  // namespace unspool::unwind
