#pragma once

#include "dwarf/cfi_row.hpp"

namespace unspool::dwarf {

/// A DW_CFA instruction: one step of the program in a CIE or FDE that builds each `Row`. Its many
/// encodings are reduced to their effect.
struct CfiInstruction {
  enum class Effect : uint8_t {
    none,
    advance,       ///< location += operand
    set_location,  ///< location = operand
    set_rule,      ///< `column` gets `rule` with `operand`
    restore_rule,
    set_cfa,
    set_cfa_column,
    set_cfa_offset,
    set_cfa_expression,
    remember_state,
    restore_state,
    set_arguments_size,
    invalid,
  };

  Effect effect = Effect::none;
  RuleKind rule = RuleKind::same_value;
  uint64_t column = 0;
  /// Already scaled. For an expression, the reader's offset of its length.
  uint64_t operand = 0;
};

/// Decodes the next instruction. `address` is that of the reader's first byte. Signal-safe.
CfiInstruction decode_instruction(ByteReader& reader, const Cie& cie, uint64_t address);

}  // namespace unspool::dwarf
