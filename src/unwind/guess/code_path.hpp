#pragma once

#include <algorithm>
#include <optional>

#include "arch/x86_64/instruction.hpp"
#include "base/address.hpp"

// What x86-64 instructions do to the stack. Everything here is signal-safe.

namespace unspool::unwind::code_search {

using arch::x86_64::Instruction;
using Effect = Instruction::Effect;

inline constexpr uint64_t word_size = 8;

/// One way through the code, and the stack along it. An address of 0 is unknown.
struct Path {
  Address pc;
  Address sp;
  Address fp;
  Address highest_sp = 0;
  /// The slot, filled before the path began, from which fp now has its value; or 0.
  Address fp_origin = 0;
  /// Where the path has saved fp and not yet restored it, and the origin of what it saved.
  Address fp_saved_at = 0;
  Address saved_origin = 0;
  /// The remainder of sp by 16 at the last call.
  std::optional<uint8_t> call_alignment;
  bool is_realigned = false;
  /// Whether sp has been set from the fp with which the path began.
  bool has_used_first_fp = false;
  bool has_set_fp = false;
  /// Whether fp was set after sp had been realigned.
  bool is_fp_realigned = false;

  Address above_sp(int64_t distance) const {
    return sp == 0 ? 0 : sp + static_cast<uint64_t>(distance);
  }

  uint8_t alignment() const { return static_cast<uint8_t>(sp % 16); }

  void set_sp(Address value) {
    sp = value;
    highest_sp = std::max(highest_sp, sp);
    if (fp_saved_at < sp) fp_saved_at = 0;
  }

  /// While one copy is on the stack, any other is an argument or a variable.
  void save_fp(Address slot) {
    if (fp_saved_at != 0) return;
    fp_saved_at = slot;
    saved_origin = fp_origin;
  }

  void restore_fp(Address slot) {
    fp = 0;
    fp_origin = slot == fp_saved_at ? saved_origin : slot;
    if (slot == fp_saved_at) fp_saved_at = 0;
  }

  /// Updates the path for what the instruction does to sp and fp.
  void apply(const Instruction& instruction) {
    switch (instruction.effect) {
      case Effect::add_to_sp:
        return set_sp(above_sp(instruction.operand));
      case Effect::mask_sp:
        is_realigned = true;
        return set_sp(sp & static_cast<uint64_t>(instruction.operand));
      case Effect::sp_from_fp:
        has_used_first_fp = has_used_first_fp || !has_set_fp;
        sp = fp;
        return set_sp(above_sp(instruction.operand));
      case Effect::lose_sp:
        return set_sp(0);
      case Effect::fp_from_sp:
        has_set_fp = true;
        is_fp_realigned = is_realigned;
        fp = sp;
        return;
      case Effect::push_fp:
        set_sp(above_sp(-8));
        return save_fp(sp);
      case Effect::store_fp:
        return save_fp(above_sp(instruction.operand));
      case Effect::load_fp:
        return restore_fp(above_sp(instruction.operand));
      case Effect::leave:
        has_used_first_fp = has_used_first_fp || !has_set_fp;
        set_sp(fp);
        [[fallthrough]];
      case Effect::pop_fp:
        restore_fp(sp);
        return set_sp(above_sp(8));
      default:
        if (instruction.is_call() && sp != 0) call_alignment = alignment();
    }
  }
};

}  // namespace unspool::unwind::code_search
