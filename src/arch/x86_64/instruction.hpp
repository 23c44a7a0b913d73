#pragma once

#include <optional>

#include "base/bytes.hpp"

namespace unspool::arch::x86_64 {

/// As much of an instruction as it takes to follow the flow of control and the stack pointer.
struct Instruction {
  static constexpr size_t max_length = 15;

  enum class Effect : uint8_t {
    none,
    add_to_sp,   ///< sp += operand; also any push or pop but rbp's
    mask_sp,     ///< sp &= operand
    sp_from_fp,  ///< sp = fp + operand
    lose_sp,
    fp_from_sp,
    push_fp,
    pop_fp,
    store_fp,  ///< *(sp + operand) = fp
    load_fp,   ///< fp = *(sp + operand)
    leave,
    // The operand of these is relative to the instruction's end.
    branch,
    jump,
    jump_through_pointer,
    jump_elsewhere,
    call,
    call_through_pointer,
    call_elsewhere,
    ret,
    /// A trap, an unusual return, or what no program would hold.
    dead_end,
  };

  bool is_call() const {
    return effect == Effect::call || effect == Effect::call_through_pointer ||
           effect == Effect::call_elsewhere;
  }

  uint8_t length = 0;
  Effect effect = Effect::none;
  int64_t operand = 0;
};

/// Nothing if `code` ends inside the instruction. Signal-safe.
std::optional<Instruction> decode_instruction(Bytes code);

/// The registers through which an instruction reaches memory or code, by their encodings.
struct Operands {
  /// The memory at `base` + `index` * `scale` + `displacement`.
  std::optional<uint8_t> base;
  std::optional<uint8_t> index;
  uint8_t scale = 1;
  int64_t displacement = 0;
  /// Whether `displacement` counts from the instruction's end.
  bool is_relative = false;
  /// Where it calls or jumps to, or a string's second pointer.
  std::optional<uint8_t> other;
};

Operands operands_of(Bytes code);

}  // namespace unspool::arch::x86_64
