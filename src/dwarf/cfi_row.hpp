#pragma once

#include <array>
#include <optional>

#include "dwarf/cfi_entry.hpp"

// Call frame information describes a table, with a row for each stretch of instructions and a
// column for each register, which says where the caller's value of that register is. Most such
// places are counted from the CFA, or canonical frame address: the caller's sp at its call.

namespace unspool::dwarf {

/// A row has a slot for columns 0 to 32, the general registers, and then for AArch64's 72 to 79,
/// the callee-saved d8 to d15, and its 46, the vector length. Rules for other columns are dropped.
inline constexpr size_t slot_count = 42;
inline constexpr uint8_t vector_granules_slot = 41;
inline constexpr uint8_t vector_granules_column = 46;

constexpr std::optional<uint8_t> slot_of_column(uint64_t column) {
  if (column <= 32) return static_cast<uint8_t>(column);
  if (column >= 72 && column <= 79) return static_cast<uint8_t>(column - 72 + 33);
  if (column == vector_granules_column) return vector_granules_slot;
  return std::nullopt;
}

constexpr uint8_t column_of_slot(size_t slot) {
  if (slot == vector_granules_slot) return vector_granules_column;
  return static_cast<uint8_t>(slot <= 32 ? slot : slot - 33 + 72);
}

/// How to find the value that a register has in the caller.
enum class RuleKind : uint8_t {
  same_value,
  undefined,
  offset,          ///< *(cfa + operand)
  val_offset,      ///< cfa + operand
  in_register,     ///< the register in column `operand`
  expression,      ///< *expression(cfa)
  val_expression,  ///< expression(cfa)
};

/// The rules that hold for a stretch of instructions. It borrows the expressions' bytes.
struct Row {
  AddressRange range;

  /// cfa = cfa_is_expression ? expression(cfa_expression) : column[cfa_column] + cfa_offset
  int64_t cfa_offset = 0;
  uint32_t cfa_column = UINT32_MAX;
  int32_t cfa_expression = 0;
  bool cfa_is_expression = false;

  bool is_signal_frame = false;
  /// Whether the caller's address counts only if it follows a call. So it is with .debug_frame, on
  /// which nothing relies at run time: Go's ignores its switches of stack.
  bool needs_call_check = false;
  uint8_t return_address_slot = 0;
  /// Bytes of arguments on the stack, which a landing pad expects to be gone.
  uint32_t arguments_size = 0;

  std::array<RuleKind, slot_count> kinds{};
  std::array<int32_t, slot_count> operands{};

  /// An expression's operand is an offset into the first, or the complement of one into the second.
  Bytes fde_instructions;
  Bytes cie_instructions;

  Bytes expression(int32_t operand) const;
};

/// Runs the FDE's instructions as far as `pc`. Remembered states may nest 64 deep. Signal-safe.
Status find_row(const Fde& fde, uint64_t pc, Row& row);

}  // namespace unspool::dwarf
