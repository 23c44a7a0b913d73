#pragma once

#include <algorithm>
#include <span>

#include "unwind/compact_rule.hpp"
#include "unwind/local_tables.hpp"

namespace unspool::unwind {

/// One thread's previous walk. A walk is a chain of dependent loads, but once it is known which
/// words steered it, checking that they are unchanged takes only independent ones.
///
/// An entry is the outcome of one ordinary step; they lie innermost first in [first_, end_).
/// Any bytes are a memo that `clear` makes usable. Only its thread may touch it, and not from a
/// nested walk.
class Memo {
 public:
  /// Of a walk with more steps, nothing is remembered.
  static constexpr size_t capacity = 2048;

  /// What a walk notes about each new step, beside the address that it found.
  struct Step {
    /// Of the return address.
    Address slot;
    /// After the step.
    Address fp;
    CompactRule rule;
  };

  void clear() {
    set_first(length);
    set_end(length);
    unloadable_end_ = 0;
    first_check_ = end_check_ = 0;
    complete_ = false;
    follows_origin_ = false;
  }

  /// Stands for no entry. Its sp is higher than any other.
  size_t end() const { return end_; }
  Address sp_of(size_t index) const { return joints_[index].sp; }

  /// The innermost entry above `sp` from which on every word that steered the old walk is
  /// unchanged. Such words may be left over in dead stack: only `joins` shows that they are live.
  [[gnu::always_inline]] size_t find_intact(Address sp) const {
    size_t intact = end_;
    while (slots_[intact - block] >= sp && (change(intact - 1) | change(intact - 2) |
                                            change(intact - 3) | change(intact - 4)) == 0) {
      intact -= block;
    }
    while (slots_[intact - 1] >= sp && change(intact - 1) == 0) --intact;
    for (size_t at = first_check_; at != end_check_ && checks_[at].index >= intact; ++at) {
      if (target::peek(checks_[at].slot) != checks_[at].fp) [[unlikely]]
        return checks_[at].index + 1;
    }
    return intact;
  }

  /// Whether the old walk started at this very call, as in a loop, and may hold as a whole.
  bool starts_at(const arch::CallSite& site) const {
    return site.pc == origin_.pc && site.sp == origin_.sp && follows_origin_ &&
           (!origin_fp_is_live_ || site.fp == origin_.fp);
  }

  size_t size() const { return end_ - first_; }

  /// Copies the first `count` addresses; false if a word that led to them has changed.
  [[gnu::always_inline]] bool replay(Address* out, size_t count) const {
    const Address* slots = slots_ + first_;
    const Address* pcs = pcs_ + first_;
#pragma GCC unroll 4
    for (size_t index = 0; index != count; ++index) {
      const Address pc = target::peek(slots[index]) & arch::host_code_mask();
      if (pc != pcs[index]) [[unlikely]]
        return false;
      out[index] = pc;
    }
    for (size_t at = first_check_; at != end_check_; ++at) {
      if (target::peek(checks_[at].slot) != checks_[at].fp) [[unlikely]]
        return false;
    }
    return true;
  }

  /// Whether a walk that has reached an entry's sp is bound to go on as the old one did.
  bool joins(size_t index, Address pc, Address fp) const {
    return pcs_[index] == pc && (!joints_[index].fp_is_live || joints_[index].fp == fp);
  }

  /// The addresses beyond an entry.
  std::span<const Address> after(size_t index) const { return {pcs_ + index + 1, pcs_ + end_}; }

  /// Whether the last entry is the stack's outermost frame; otherwise more follow.
  bool is_complete() const { return complete_; }

  /// Whether the rules that led on from a joined entry still hold.
  bool modules_unchanged(size_t index, LocalTables& tables) const {
    return unloadable_end_ <= index + 1 || confirm_modules(index, tables);
  }

  /// Room for the steps of a new walk, which `splice` or `replace` may then take in.
  /// An interrupted pc is given as 0, and is never replayed.
  Step* begin_steps(const arch::CallSite& origin) {
    origin_ = origin;
    follows_origin_ = false;
    return new_steps_;
  }

  /// Puts the new steps, which found `pcs`, in place of the entries up to and including `index`.
  [[gnu::always_inline]] void splice(size_t index, std::span<const Address> pcs,
                                     uint32_t generation) {
    if (pcs.size() + block > index + 1) [[unlikely]]
      return clear();
    size_t end_check = end_check_;
    while (end_check != first_check_ && checks_[end_check - 1].index <= index) --end_check;
    size_t unloadable_end = unloadable_end_ > index + 1 ? unloadable_end_ : 0;
    bool fp_is_live = joints_[index].fp_is_live;

    for (size_t count = pcs.size(); count != 0; --count, --index) {
      const auto [slot, fp, rule] = new_steps_[count - 1];
      pcs_[index] = pcs[count - 1];
      slots_[index] = slot;
      joints_[index] = {slot + rule.sp_distance(), fp, fp_is_live, rule.is_unloadable()};
      if (fp_is_live && rule.fp_distance() != 0) {
        checks_[end_check++] = {slot - rule.fp_distance(), fp, index};
        fp_is_live = false;
      }
      fp_is_live = fp_is_live || rule.from_fp();
      if (rule.is_unloadable()) [[unlikely]]
        unloadable_end = std::max(unloadable_end, index + 1);
    }
    set_first(index + 1);
    end_check_ = end_check;
    unloadable_end_ = unloadable_end;
    generation_ = generation;
    origin_fp_is_live_ = fp_is_live;
    follows_origin_ = origin_.pc != 0 && unloadable_end == 0 && pcs_[end_ - 1] != 0;
  }

  /// Makes the new steps, which found `pcs`, the whole memo.
  void replace(std::span<const Address> pcs, bool complete, uint32_t generation);

  /// Drops outer entries, so that a caller who wants few frames does not pay for checking many.
  void limit_length(size_t count) {
    if (end_ - first_ > count) [[unlikely]]
      drop_from(first_ + count);
  }

 private:
  /// Entries are checked this many at a time.
  static constexpr size_t block = 4;
  static constexpr size_t length = block + capacity;

  /// What decides whether a new walk joins at an entry.
  struct Joint {
    Address sp;
    Address fp;
    /// Whether a later step depends on `fp`. Most code keeps ever-changing data there.
    bool fp_is_live;
    /// Whether the step's rule is that of a module that can be unloaded.
    bool is_unloadable;
  };

  /// A saved frame pointer that steered the walk, and the entry whose step restored it.
  struct FpCheck {
    Address slot;
    Address fp;
    size_t index;
  };

  uint64_t change(size_t index) const {
    return (target::peek(slots_[index]) & arch::host_code_mask()) ^ pcs_[index];
  }

  /// Slots that lie below any sp end the search for intact entries.
  void set_first(size_t index) {
    first_ = index;
    std::fill_n(slots_ + index - block, block, 0);
  }

  void set_end(size_t index) {
    end_ = index;
    joints_[index].sp = UINT64_MAX;
  }

  void drop_from(size_t index);
  bool confirm_modules(size_t index, LocalTables& tables) const;

  size_t first_;
  size_t end_;
  size_t first_check_;
  size_t end_check_;
  /// One past the outermost entry whose rule is of an unloadable module; 0 if there is none.
  size_t unloadable_end_;
  arch::CallSite origin_;
  uint32_t generation_;
  bool complete_;
  /// Whether the entries start at `origin_`, with no module to confirm and no null to drop.
  bool follows_origin_;
  bool origin_fp_is_live_;
  Step new_steps_[capacity];
  Address pcs_[length];
  Address slots_[length];
  Joint joints_[length + 1];
  /// Outermost first. Each index since `clear` has at most one, so they always fit.
  FpCheck checks_[capacity];
};

}  // namespace unspool::unwind
