#include "dwarf/cfi_instruction.hpp"

namespace unspool::dwarf {
namespace {

enum class Cfa : uint8_t {
  nop = 0x00,
  set_loc = 0x01,
  advance_loc1 = 0x02,
  advance_loc2 = 0x03,
  advance_loc4 = 0x04,
  offset_extended = 0x05,
  restore_extended = 0x06,
  undefined = 0x07,
  same_value = 0x08,
  in_register = 0x09,
  remember_state = 0x0a,
  restore_state = 0x0b,
  def_cfa = 0x0c,
  def_cfa_register = 0x0d,
  def_cfa_offset = 0x0e,
  def_cfa_expression = 0x0f,
  expression = 0x10,
  offset_extended_sf = 0x11,
  def_cfa_sf = 0x12,
  def_cfa_offset_sf = 0x13,
  val_offset = 0x14,
  val_offset_sf = 0x15,
  val_expression = 0x16,
  aarch64_set_ra_state = 0x2b,
  aarch64_negate_ra_state_with_pc = 0x2c,
  aarch64_negate_ra_state = 0x2d,
  gnu_args_size = 0x2e,
  gnu_negative_offset_extended = 0x2f,
  // These three have an operand in their low six bits.
  advance_loc = 0x40,
  offset = 0x80,
  restore = 0xc0,
};

}  // namespace

CfiInstruction decode_instruction(ByteReader& reader, const Cie& cie, uint64_t address) {
  using enum CfiInstruction::Effect;
  const auto data_alignment = static_cast<uint64_t>(cie.data_alignment);
  const auto number = [&] { return reader.uleb128(); };
  const auto factored = [&] { return reader.uleb128() * data_alignment; };
  const auto signed_factored = [&] {
    return static_cast<uint64_t>(reader.sleb128()) * data_alignment;
  };
  const auto block = [&] {
    const uint64_t offset = reader.offset();
    reader.skip(reader.uleb128());
    return offset;
  };
  const auto advance_by = [&](uint64_t delta) {
    return CfiInstruction{.effect = advance, .operand = delta * cie.code_alignment};
  };

  const uint8_t byte = reader.u8();
  const uint8_t low_bits = byte & 0x3f;
  // The operands of a braced list are read from left to right.
  switch (static_cast<Cfa>(byte < 0x40 ? byte : byte & 0xc0)) {
    case Cfa::advance_loc:
      return advance_by(low_bits);
    case Cfa::advance_loc1:
      return advance_by(reader.u8());
    case Cfa::advance_loc2:
      return advance_by(reader.u16());
    case Cfa::advance_loc4:
      return advance_by(reader.u32());
    case Cfa::set_loc: {
      const auto location = read_pointer(reader, cie.address_encoding, {.reader = address});
      return {.effect = location ? set_location : invalid,
              .operand = location.value_or({}).address};
    }
    case Cfa::offset:
      return {set_rule, RuleKind::offset, low_bits, factored()};
    case Cfa::offset_extended:
      return {set_rule, RuleKind::offset, number(), factored()};
    case Cfa::offset_extended_sf:
      return {set_rule, RuleKind::offset, number(), signed_factored()};
    case Cfa::gnu_negative_offset_extended:
      return {set_rule, RuleKind::offset, number(), 0 - factored()};
    case Cfa::val_offset:
      return {set_rule, RuleKind::val_offset, number(), factored()};
    case Cfa::val_offset_sf:
      return {set_rule, RuleKind::val_offset, number(), signed_factored()};
    case Cfa::undefined:
      return {set_rule, RuleKind::undefined, number()};
    case Cfa::same_value:
      return {set_rule, RuleKind::same_value, number()};
    case Cfa::in_register:
      return {set_rule, RuleKind::in_register, number(), number()};
    case Cfa::expression:
      return {set_rule, RuleKind::expression, number(), block()};
    case Cfa::val_expression:
      return {set_rule, RuleKind::val_expression, number(), block()};
    case Cfa::restore:
      return {.effect = restore_rule, .column = low_bits};
    case Cfa::restore_extended:
      return {.effect = restore_rule, .column = number()};
    case Cfa::def_cfa:
      return {.effect = set_cfa, .column = number(), .operand = number()};
    case Cfa::def_cfa_sf:
      return {.effect = set_cfa, .column = number(), .operand = signed_factored()};
    case Cfa::def_cfa_register:
      return {.effect = set_cfa_column, .column = number()};
    case Cfa::def_cfa_offset:
      return {.effect = set_cfa_offset, .operand = number()};
    case Cfa::def_cfa_offset_sf:
      return {.effect = set_cfa_offset, .operand = signed_factored()};
    case Cfa::def_cfa_expression:
      return {.effect = set_cfa_expression, .operand = block()};
    case Cfa::remember_state:
      return {remember_state};
    case Cfa::restore_state:
      return {restore_state};
    case Cfa::gnu_args_size:
      return {.effect = set_arguments_size, .operand = number()};
    // The walker strips every return address, so whether one is signed does not matter.
    case Cfa::aarch64_set_ra_state:
      reader.uleb128();  // The state,
      reader.sleb128();  // and where the signing instruction is.
      return {none};
    case Cfa::aarch64_negate_ra_state:
    case Cfa::aarch64_negate_ra_state_with_pc:
    case Cfa::nop:
      return {none};
  }
  return {invalid};
}

}  // namespace unspool::dwarf
