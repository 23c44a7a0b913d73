#pragma once

#include <algorithm>
#include <span>
#include <utility>

#include "process/memory.hpp"
#include "unwind/fast/compact_rule.hpp"
#include "unwind/tables/local_tables.hpp"

namespace unspool::unwind {

/// One thread's previous walk, kept because the next one mostly has the same outer frames. A walk
/// is a chain of dependent loads, but once a new one meets the old, checking that the words which
/// steered the rest are unchanged takes only independent ones.
///
/// An entry is the outcome of one step along the stack. The entries lie innermost first in [first_,
/// capacity), and the first is an ordinary one. Zero bytes are a memo that `clear` makes usable.
/// Only its thread may touch it, and not from a nested walk.
class Memo {
 public:
  /// The most steps that it holds. Of a walk with more, nothing is remembered.
  static constexpr size_t capacity = 2048;

  /// What a walk notes about each new step, beside the address that it found.
  struct Record {
    /// Where the return address was read from.
    Address slot;
    /// The frame pointer after the step.
    Address fp;
    CompactRule rule;
  };

  /// The kind of frame to which the last entry has led.
  enum class End : uint8_t {
    outermost,
    /// An ordinary one, for which the walk had no room.
    no_room,
    // From these a walk goes on by itself.
    signal,
    odd_frame,
  };

  /// The `End` for steps that stop at a frame with this rule.
  static End end_at(CompactRule rule) {
    if (rule.is_ordinary()) return End::no_room;
    if (rule.is(CompactRule::Oddity::signal_return)) return End::signal;
    // There is no entry by which to confirm the rule of the outermost frame.
    return rule.is(CompactRule::Oddity::outermost) && !rule.is_unloadable() ? End::outermost
                                                                            : End::odd_frame;
  }

  void clear() {
    first_ = capacity;
    unloadable_end_ = 0;
    guess_start_ = capacity;
    end_ = End::no_room;
    follows_origin_ = false;
  }

  size_t first() const { return first_; }

  End end() const { return end_; }

  /// The outermost entry's step. Its `fp` holds only for `End::odd_frame`.
  const Record& last_step() const { return details_[capacity - 1].step; }

  /// Whether the old walk started at this very call, as in a loop, and may hold as a whole.
  bool starts_at(const arch::CallSite& site) const {
    return site.pc == origin_.pc && site.sp == origin_.sp && follows_origin_ &&
           (!origin_fp_is_live_ || site.fp == origin_.fp);
  }

  /// Whether the old walk started at this call on some other stack, both of them foreign.
  bool may_start_moved_to(const arch::CallSite& site) const {
    return site.pc == origin_.pc && follows_origin_ && !is_on_own_stack_;
  }

  /// Whether the first `count` entries hold there too, as on fibers that run the same code; if so,
  /// their addresses have been copied.
  bool replay_moved(const arch::CallSite& site, size_t count, Address* out) const;

  /// The entry that may have been read from `slot`: `has_read` and `joins` tell whether it was.
  size_t entry_for(Address slot) const { return entries_by_slot_[hash(slot)]; }

  bool has_read(size_t index, Address slot, Address pc) const {
    return ((slots_[index] ^ slot) | ((pcs_[index] ^ pc) & ~checks_fp)) == 0;
  }

  /// Whether a walk that has read the same goes on as the old one did, while the stack is the same.
  bool joins(size_t index, Address sp, Address fp) const {
    const Record& step = details_[index].step;
    return index >= first_ && step.slot + step.rule.sp_distance() == sp &&
           (!details_[index].fp_is_live || step.fp == fp);
  }

  /// Whether `replay` may read as far as an entry, for a running frame that has `sp`.
  bool may_read(Address sp, size_t last) const {
    return is_on_own_stack_ || still_trusts(sp, last);
  }

  /// Copies the addresses of `count` entries from `start` on, as far as the words that led to them
  /// are unchanged, and returns how many. It reads no word that a fresh walk would not.
  [[gnu::always_inline]] size_t replay(size_t start, size_t count, Address* out) const {
    size_t index = start;
    const size_t end = start + count;
    const auto pc_at = [&](size_t at) {
      return process::peek(slots_[at]) & arch::host_code_mask();
    };
    const auto copy = [&](size_t ahead) {
      return (out[ahead] = pc_at(index + ahead)) == pcs_[index + ahead];
    };
    while (index != end) {
      // Unrolled by hand, so that an entry takes only three loads and a store.
      for (; index + 4 <= end && copy(0) && copy(1) && copy(2) && copy(3); out += 4) index += 4;
      for (; index != end && copy(0); ++out) ++index;
      const size_t mismatch = index;
      for (; index != end && has_same_fp(index, *out = pc_at(index), 0); ++out) ++index;
      if (index == mismatch) break;
    }
    return index - start;
  }

  /// Whether the rules that led on from a joined entry to `count` replayed ones still hold.
  bool rules_hold(size_t joined, size_t count, LocalTables& tables) const {
    return unloadable_end_ <= joined + 1 || confirm_rules(joined, count, tables);
  }

  bool may_have_guess() const { return guess_start_ != capacity; }

  /// The first entry after this one that is a guess, or else `capacity`.
  size_t guess_after(size_t index);

  /// Whether all rules hold, if that is cheap to tell.
  bool all_rules_hold() const { return unloadable_end_ == 0 || is_settled(); }

  /// Room for the steps of a new walk, which `splice` or `replace` may then take in.
  /// An interrupted pc is given as 0, and `starts_at` never matches it.
  Record* begin_steps(const arch::CallSite& origin) {
    repeats_origin_ = origin.sp == origin_.sp && origin.pc == origin_.pc;
    origin_ = origin;
    follows_origin_ = false;
    return new_steps_;
  }

  /// Whether the new steps, which have joined an entry, are likely to serve the next walk. They are
  /// not if they are few, and the last walk's have not served this one.
  bool is_worth_splicing(size_t joined, size_t step_count) {
    constexpr size_t few_steps = 8;
    return std::exchange(last_joined_, static_cast<uint16_t>(joined)) != joined ||
           step_count > few_steps || repeats_origin_;
  }

  /// Puts the new steps, which found `pcs`, in place of the entries up to and including `index`.
  [[gnu::always_inline]] void splice(size_t index, std::span<const Address> pcs,
                                     uint32_t generation) {
    if (pcs.size() > index + 1) [[unlikely]]
      return clear();
    size_t unloadable_end = unloadable_end_ > index + 1 ? unloadable_end_ : 0;
    guess_start_ = std::max(guess_start_, index + 1);
    // Arithmetic and not logic, which would be compiled to unpredictable branches.
    uint64_t fp_is_live = details_[index].fp_is_live;
    for (size_t count = pcs.size(); count != 0; --count, --index) {
      const auto [slot, fp, rule] = new_steps_[count - 1];
      const uint64_t restores_live_fp = fp_is_live & (rule.fp_distance() != 0 ? 1 : 0);
      pcs_[index] = pcs[count - 1] | restores_live_fp * checks_fp;
      slots_[index] = slot;
      details_[index] = {{slot, fp, rule}, fp_is_live != 0};
      entries_by_slot_[hash(slot)] = static_cast<uint16_t>(index);
      fp_is_live = (fp_is_live ^ restores_live_fp) | (rule.from_fp() ? 1 : 0);
      if (rule.is_ordinary_and_lasting()) [[likely]]
        continue;
      if (rule.is_unloadable()) unloadable_end = std::max(unloadable_end, index + 1);
      if (!rule.is_ordinary()) [[unlikely]]
        mark_odd_entry(index);
    }
    first_ = index + 1;
    unloadable_end_ = unloadable_end;
    generation_ = generation;
    origin_fp_is_live_ = fp_is_live != 0;
    follows_origin_ = origin_.pc != 0 && end_ <= End::no_room && !may_have_guess() &&
                      (pcs_[capacity - 1] & ~checks_fp) != 0;
  }

  /// Makes the new steps, which found `pcs`, the whole memo.
  void replace(std::span<const Address> pcs, End end, uint32_t generation, bool is_on_own_stack);

 private:
  /// Set in the address of an entry whose step restored an fp that steered the walk, or was that of
  /// a realigned frame. No code lies that high, so the comparison fails and `replay` looks closer,
  /// at no cost to other entries.
  static constexpr Address checks_fp = Address{1} << 63;

  struct Detail {
    Record step;
    /// Whether a later step depends on `step.fp`. Most code keeps ever-changing data there.
    bool fp_is_live;
  };

  /// For an entry whose address does not compare equal: whether that is only for `checks_fp`, and
  /// the fp is as it was, on a stack that lies `shift` higher.
  bool has_same_fp(size_t index, Address pc, uint64_t shift) const {
    const Record& step = details_[index].step;
    if ((pc ^ pcs_[index]) != checks_fp || pc >= checks_fp) return false;
    if (step.rule.is(CompactRule::Oddity::realigned)) [[unlikely]] {
      const Address record = details_[index - 1].step.fp + shift;
      return process::peek(record - step.rule.cfa_distance()) == step.slot + sizeof pc + shift &&
             (!details_[index].fp_is_live || process::peek(record) == step.fp + shift);
    }
    return process::peek(step.slot + shift - step.rule.fp_distance()) == step.fp + shift;
  }

  void mark_odd_entry(size_t index) {
    const CompactRule rule = details_[index].step.rule;
    if (rule.is(CompactRule::Oddity::realigned)) pcs_[index] |= checks_fp;
    if (rule.is_guess()) guess_start_ = index;
  }

  static size_t hash(Address slot) { return slot / 16 % slot_buckets; }
  bool confirm_rules(size_t joined, size_t count, LocalTables& tables) const;
  bool is_settled() const;
  bool still_trusts(Address sp, size_t last) const;
  /// Tells `StackMemory` where the stack ends, if entry `last` has led to the outermost frame.
  void note_top(size_t last, uint64_t shift) const;

  static constexpr size_t slot_buckets = 1024;

  size_t first_;
  /// One past the outermost entry whose rule is unloadable; 0 if there is none.
  size_t unloadable_end_;
  /// No entry before this is a guess.
  size_t guess_start_;
  arch::CallSite origin_;
  uint32_t generation_;
  End end_;
  bool is_on_own_stack_;
  /// Whether the entries are a whole walk from `origin_`, with no guess, and no null to drop.
  bool follows_origin_;
  bool origin_fp_is_live_;
  bool repeats_origin_;
  uint16_t last_joined_;
  /// The latest entry for each hash. A walk that misses one joins at the next.
  uint16_t entries_by_slot_[slot_buckets];
  Record new_steps_[capacity];
  Address pcs_[capacity];
  Address slots_[capacity];
  Detail details_[capacity];
};

}  // namespace unspool::unwind
