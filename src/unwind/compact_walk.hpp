#pragma once

#include "unwind/module_guard.hpp"
#include "unwind/thread_memo.hpp"

namespace unspool::unwind {

/// The front of the walker for this process: steps through ordinary frames by their cached compact
/// rules, and stops at any other. All of it is inline, so that its state lives in registers.
class CompactWalk {
 public:
  /// The frame whose address was stored last.
  struct Position {
    Address pc;
    Address sp;
    Address fp;
    bool exact;
  };

  CompactWalk(LocalProcess& process, Position start, std::span<Address> room)
      : process_(process), at_(start), out_(room.data()), out_end_(room.data() + room.size()) {}

  /// Stores callers' addresses. Returns nothing if `position` is a frame for the walker. After a
  /// walk that the memo has finished, `position` means nothing.
  [[gnu::always_inline]] StepResult run(bool may_use_memo) {
    CompactRule rule = find_rule();
    if (!can_step(rule)) return stop_at(rule);
    const uint64_t margin = CompactRule::max_fp_distance;
    if (!process_.memory.reach(at_.sp - margin, margin + sizeof(Address))) return std::nullopt;
    const Address top = process_.memory.window().end;

    // Any other stack may be gone by the next walk.
    if (may_use_memo && top == target::known_thread_stack().end &&
        top - at_.sp < Memo::max_stack_size && room() >= min_room_for_memo) {
      if (Memo* memo = thread_memo.acquire()) return run_with(*memo, rule, top);
    }
    for (Memo::Step* no_steps = nullptr; can_step(rule); rule = find_rule()) {
      if (!step_while_cached<false>(rule, top, UINT64_MAX, out_end_, no_steps)) return std::nullopt;
    }
    return stop_at(rule);
  }

  Position position() const { return at_; }
  Address* next_free() const { return out_; }

 private:
  static constexpr size_t min_room_for_memo = 4;
  /// How many entries the memo keeps beyond what the caller wants, for when the stack shrinks.
  static constexpr size_t spare_entries = 48;

  size_t room() const { return static_cast<size_t>(out_end_ - out_); }
  bool can_step(CompactRule rule) const { return rule.is_ordinary() && out_ != out_end_; }

  StepResult stop_at(CompactRule rule) {
    if (rule.is_outermost()) return drop_null_address();
    return rule.is_ordinary() ? StepResult(StopReason::buffer_full) : std::nullopt;
  }

  /// Some threads start with a null return address. The loop saves a test by storing it.
  StopReason drop_null_address() {
    if (at_.pc == 0 && !at_.exact) --out_;
    return StopReason::end_of_stack;
  }

  [[gnu::always_inline]] CompactRule find_rule() {
    const CompactRule rule(local_compact_rules.view().find({arch::host, at_.pc, at_.exact}));
    if (rule.is_known() && !rule.is_unloadable()) [[likely]]
      return rule;
    return find_rule_slowly(process_, at_.pc, at_.exact, rule);
  }

  static CompactRule find_rule_slowly(LocalProcess& process, Address pc, bool exact,
                                      CompactRule cached);

  /// The hot loop: applies `rule` and then each ordinary rule that the cache has ready, until sp
  /// reaches `stop_sp` or `limit` is reached. False if a frame's slot is not in [sp, top).
  template <bool records>
  [[gnu::always_inline]] bool step_while_cached(CompactRule rule, Address top, Address stop_sp,
                                                const Address* limit, Memo::Step*& steps) {
    const RuleCache::View rules = local_compact_rules.view();
    const Address last_slot = top - sizeof(Address);
    while (true) {
      const Address slot = choose(rule.from_fp(), at_.fp, at_.sp) + rule.slot_offset();
      if (slot < at_.sp || slot > last_slot) [[unlikely]]
        return false;
      at_.pc = target::peek(slot) & arch::host_code_mask();
      at_.fp = choose(rule.fp_distance() != 0, target::peek(slot - rule.fp_distance()), at_.fp);
      at_.sp = slot + rule.sp_distance();
      at_.exact = false;
      *out_++ = at_.pc;
      if constexpr (records) {
        *steps++ = {at_.fp, static_cast<int32_t>(slot - top), rule};
        if (at_.sp >= stop_sp) return true;
      }
      if (out_ == limit) [[unlikely]]
        return true;

      const RuleCache::Key key(arch::host, at_.pc, false);
      const uint64_t entry = rules.first_choice(key);
      rule = CompactRule(static_cast<uint32_t>(entry));
      if (RuleCache::View::is_first_choice(entry, key, CompactRule::ordinary_bit)) [[likely]]
        continue;
      rule = CompactRule(rules.find(key));
      if (!rule.is_ordinary()) return true;
      if (rule.is_unloadable() && !process_.tables.confirmed().contains(at_.pc - 1)) return true;
    }
  }

  /// Frames of both kinds are mixed at random, so a branch here would often be mispredicted.
  static Address choose(bool condition, Address if_true, Address if_false) {
    return __builtin_expect_with_probability(condition, true, 0.5) ? if_true : if_false;
  }

  [[gnu::always_inline]] StepResult run_with(Memo& memo, CompactRule rule, Address top) {
    const uint32_t generation = module_generation.load(std::memory_order_acquire);
    const Address* const first = out_;
    const Address* const limit = out_ + std::min(room(), Memo::capacity - 1);
    Memo::Step* steps = memo.new_steps();
    size_t candidate = memo.find_intact(top, at_.sp);

    for (; rule.is_ordinary() && out_ != limit; rule = find_rule()) {
      if (!step_while_cached<true>(rule, top, memo.sp_of(candidate, top), limit, steps)) {
        thread_memo.let_go();
        return std::nullopt;
      }
      while (memo.sp_of(candidate, top) < at_.sp) ++candidate;
      if (memo.sp_of(candidate, top) != at_.sp) continue;
      if (!memo.joins(candidate, at_.pc, at_.fp)) {
        ++candidate;
      } else if ((memo.is_complete() || memo.after(candidate).size() > room()) &&
                 memo.modules_unchanged(candidate, process_.tables)) {
        return finish_from(memo, candidate, {first, out_}, generation);
      } else {
        candidate = memo.end();
      }
    }

    if (rule.is_outermost() || out_ == out_end_) {
      memo.replace({first, out_}, rule.is_outermost() && !rule.is_unloadable(), generation);
      thread_memo.release(false);
    } else if (out_ == limit) {
      thread_memo.release(false);
      return std::nullopt;
    } else {
      thread_memo.let_go();
    }
    return stop_at(rule);
  }

  [[gnu::always_inline]] StopReason finish_from(Memo& memo, size_t joined,
                                                std::span<const Address> found,
                                                uint32_t generation) {
    const std::span<const Address> rest = memo.after(joined);
    const size_t wanted = found.size() + room();
    const size_t count = std::min(rest.size(), room());
    std::memcpy(out_, rest.data(), count * sizeof(Address));
    out_ += count;
    at_.pc = out_[-1];
    memo.splice(joined, found, generation);
    memo.limit_length(wanted + spare_entries);
    thread_memo.release(count * 2 >= found.size());
    return count == rest.size() ? drop_null_address() : StopReason::buffer_full;
  }

  LocalProcess& process_;
  Position at_;
  Address* out_;
  Address* out_end_;
};

}  // namespace unspool::unwind
