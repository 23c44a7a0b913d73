#pragma once

#include <algorithm>
#include <span>

#include "unwind/compact_rule.hpp"
#include "unwind/local_tables.hpp"

namespace unspool::unwind {

/// One thread's previous walk. A walk is a chain of dependent loads, but once it is known which
/// words steered it, checking that they are unchanged takes only independent ones.
///
/// An entry is the outcome of one ordinary step. They lie innermost first in [first_, end_), and
/// name stack slots by their negative offset from the top of the thread's stack. All zero bytes
/// are a memo that `clear` makes usable. Only its thread may touch it, and not from a nested walk.
class Memo {
 public:
  /// Of a walk that is deeper, nothing is remembered.
  static constexpr size_t capacity = 2048;
  /// Offsets have 32 bits.
  static constexpr uint64_t max_stack_size = uint64_t{1} << 30;

  /// What a walk notes about each new step, beside the address that it found.
  struct Step {
    /// After the step.
    Address fp;
    /// Of the return address.
    int32_t slot;
    CompactRule rule;
  };

  void clear() {
    first_ = end_ = capacity;
    unloadable_end_ = 0;
    details_[end_].step.slot = INT32_MAX;
  }

  Step* new_steps() { return new_steps_; }

  /// Stands for no entry. Its sp is higher than any other.
  size_t end() const { return end_; }

  /// The innermost entry above `sp` from which on every word that steered the old walk is
  /// unchanged. Such words may be left over in dead stack: only `joins` shows that they are live.
  [[gnu::always_inline]] size_t find_intact(Address top, Address sp) {
    const auto lowest = static_cast<int64_t>(sp - top);
    slots_[first_ - 1] = look_closer;
    for (size_t index = end_;; index -= 4) {
#pragma GCC unroll 4
      for (size_t back = 1; back <= 4; ++back) {
        if (!is_intact(index - back, top, lowest)) [[unlikely]] return index - back + 1;
      }
    }
  }

  Address sp_of(size_t index, Address top) const {
    const Step& step = details_[index].step;
    return top + static_cast<uint64_t>(int64_t{step.slot}) + step.rule.sp_distance();
  }

  /// Whether a walk that has reached an entry's sp is bound to go on as the old one did.
  bool joins(size_t index, Address pc, Address fp) const {
    const Detail& detail = details_[index];
    return pcs_[index] == pc && (!detail.fp_is_live || detail.step.fp == fp);
  }

  /// The addresses beyond an entry.
  std::span<const Address> after(size_t index) const { return {pcs_ + index + 1, pcs_ + end_}; }

  /// Whether the last entry is the stack's outermost frame.
  bool is_complete() const { return complete_; }

  /// Whether the rules that led on from a joined entry still hold.
  bool modules_unchanged(size_t index, LocalTables& tables) const {
    return unloadable_end_ <= index + 1 || confirm_modules(index, tables);
  }

  /// Puts the new steps, which found `pcs`, in place of the entries up to and including `index`.
  [[gnu::always_inline]] void splice(size_t index, std::span<const Address> pcs, uint32_t generation) {
    if (pcs.size() > index) return clear();
    size_t unloadable_end = unloadable_end_ > index + 1 ? unloadable_end_ : 0;
    generation_ = generation;
    bool fp_is_live = details_[index].fp_is_live;
    for (size_t count = pcs.size(); count != 0; --count, --index) {
      const Step step = new_steps_[count - 1];
      const bool restores_fp = step.rule.fp_distance() != 0;
      pcs_[index] = pcs[count - 1];
      // Arithmetic and not a choice, which the compiler would turn into an unpredictable branch.
      slots_[index] = step.slot & ~(INT32_MAX & -static_cast<int32_t>(restores_fp & fp_is_live));
      details_[index] = {step, fp_is_live};
      fp_is_live = step.rule.from_fp() | (fp_is_live & !restores_fp);
      if (step.rule.is_unloadable()) [[unlikely]] unloadable_end = std::max(unloadable_end, index + 1);
    }
    first_ = index + 1;
    unloadable_end_ = unloadable_end;
  }

  /// Makes the new steps, which found `pcs`, the whole memo.
  void replace(std::span<const Address> pcs, bool complete, uint32_t generation) {
    clear();
    complete_ = complete;
    details_[end_ - 1].fp_is_live = false;
    splice(end_ - 1, pcs, generation);
  }

  /// Drops outer entries, so that a caller who wants few frames does not pay for checking many.
  void limit_length(size_t length) {
    if (end_ - first_ <= length) return;
    end_ = first_ + length;
    unloadable_end_ = std::min(unloadable_end_, end_);
    details_[end_].step.slot = INT32_MAX;
    complete_ = false;
  }

 private:
  /// Lower than any slot: marks an entry whose saved fp steered the walk too, and the inner end.
  static constexpr int32_t look_closer = INT32_MIN;

  struct Detail {
    Step step;
    /// Whether a later step depends on `step.fp`. Most code keeps ever-changing data there.
    bool fp_is_live;
  };

  [[gnu::always_inline]] bool is_intact(size_t index, Address top, int64_t lowest) const {
    int64_t slot = slots_[index];
    if (slot < lowest) [[unlikely]] {
      const Step& step = details_[index].step;
      slot = step.slot;
      if (index < first_ || slot < lowest ||
          target::peek(top + static_cast<uint64_t>(slot) - step.rule.fp_distance()) != step.fp) {
        return false;
      }
    }
    return (target::peek(top + static_cast<uint64_t>(slot)) & arch::host_code_mask()) == pcs_[index];
  }

  bool confirm_modules(size_t index, LocalTables& tables) const;

  size_t first_;
  size_t end_;
  /// One past the outermost entry whose rule is of an unloadable module; 0 if there is none.
  size_t unloadable_end_;
  uint32_t generation_;
  bool complete_;
  Step new_steps_[capacity];
  Address pcs_[capacity];
  int32_t slots_[capacity];
  Detail details_[capacity + 1];
};

}  // namespace unspool::unwind
