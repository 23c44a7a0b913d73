#include "dwarf/cfi_row.hpp"

#include <algorithm>

#include "dwarf/cfi_instruction.hpp"

namespace unspool::dwarf {
namespace {

using Effect = CfiInstruction::Effect;

constexpr unsigned max_remembered_states = 64;
constexpr Error bad_instruction{ErrorKind::malformed, "invalid call frame instruction"};

class Interpreter {
 public:
  Interpreter(const Fde& fde, uint64_t pc, Row& row) : fde_(fde), pc_(pc), row_(row) {}

  Status run() {
    UNSPOOL_CHECK(run_program(ByteReader(fde_.cie.instructions)));
    initial_kinds_ = row_.kinds;
    initial_operands_ = row_.operands;
    in_fde_ = true;
    return run_program(ByteReader(fde_.instructions));
  }

 private:
  CfiInstruction decode(ByteReader& reader) const {
    const CfiInstruction instruction =
        decode_instruction(reader, fde_.cie, fde_.instructions_address);
    return reader.ok() ? instruction : CfiInstruction{Effect::invalid};
  }

  static uint64_t location_after(const CfiInstruction& instruction, uint64_t location) {
    if (instruction.effect == Effect::advance) return location + instruction.operand;
    return instruction.effect == Effect::set_location ? instruction.operand : location;
  }

  Status run_program(ByteReader reader) {
    while (!reader.at_end()) {
      const CfiInstruction instruction = decode(reader);
      const uint64_t location = location_after(instruction, row_.range.start);
      if (location > pc_) {
        row_.range.end = std::min(row_.range.end, location);
        break;
      }
      row_.range.start = location;
      if (instruction.effect != Effect::remember_state) {
        UNSPOOL_CHECK(apply(instruction));
      } else if (!skip_to_restore(reader) && ++open_states_ > max_remembered_states) {
        return Error{ErrorKind::too_large, "remembered call frame states nest too deeply"};
      }
    }
    return {};
  }

  /// A state that is restored before `pc` undoes all that came between, and one that is not will
  /// never be needed. Looking ahead thus replaces a stack of rows, for which a signal handler has
  /// no room.
  bool skip_to_restore(ByteReader& reader) {
    ByteReader ahead = reader;
    uint64_t location = row_.range.start;
    uint32_t arguments_size = row_.arguments_size;
    for (uint64_t depth = 1; depth != 0;) {
      const CfiInstruction instruction = decode(ahead);
      location = location_after(instruction, location);
      if (instruction.effect == Effect::invalid || location > pc_) return false;
      if (instruction.effect == Effect::remember_state) ++depth;
      if (instruction.effect == Effect::restore_state) --depth;
      if (instruction.effect == Effect::set_arguments_size) {
        arguments_size = static_cast<uint32_t>(instruction.operand);
      }
    }
    reader = ahead;
    row_.range.start = location;
    row_.arguments_size = arguments_size;
    return true;
  }

  int32_t expression_operand(uint64_t offset) const {
    return in_fde_ ? static_cast<int32_t>(offset) : ~static_cast<int32_t>(offset);
  }

  Status set_rule(uint8_t slot, RuleKind kind, uint64_t operand) {
    const auto narrow = static_cast<int32_t>(operand);
    if (narrow != static_cast<int64_t>(operand)) return bad_instruction;
    const bool is_expression = kind == RuleKind::expression || kind == RuleKind::val_expression;
    row_.kinds[slot] = kind;
    row_.operands[slot] = is_expression ? expression_operand(operand) : narrow;
    return {};
  }

  Status apply(const CfiInstruction& instruction) {
    const std::optional<uint8_t> slot = slot_of_column(instruction.column);
    switch (instruction.effect) {
      case Effect::set_rule:
        return slot ? set_rule(*slot, instruction.rule, instruction.operand) : Status();
      case Effect::restore_rule:
        if (slot) {
          row_.kinds[*slot] = initial_kinds_[*slot];
          row_.operands[*slot] = initial_operands_[*slot];
        }
        return {};
      case Effect::set_cfa:
        row_.cfa_offset = static_cast<int64_t>(instruction.operand);
        [[fallthrough]];
      case Effect::set_cfa_column:
        row_.cfa_column = static_cast<uint32_t>(std::min<uint64_t>(instruction.column, UINT32_MAX));
        row_.cfa_is_expression = false;
        return {};
      case Effect::set_cfa_offset:
        row_.cfa_offset = static_cast<int64_t>(instruction.operand);
        return {};
      case Effect::set_cfa_expression:
        row_.cfa_expression = expression_operand(instruction.operand);
        row_.cfa_is_expression = true;
        return {};
      case Effect::set_arguments_size:
        row_.arguments_size = static_cast<uint32_t>(instruction.operand);
        return {};
      case Effect::restore_state:
      case Effect::invalid:
        return bad_instruction;
      default:
        return {};
    }
  }

  const Fde& fde_;
  uint64_t pc_;
  Row& row_;
  bool in_fde_ = false;
  unsigned open_states_ = 0;
  std::array<RuleKind, slot_count> initial_kinds_{};
  std::array<int32_t, slot_count> initial_operands_{};
};

}  // namespace

Bytes Row::expression(int32_t operand) const {
  ByteReader reader(operand >= 0 ? fde_instructions : cie_instructions);
  reader.seek(static_cast<uint64_t>(operand >= 0 ? operand : ~operand));
  return reader.bytes(reader.uleb128());
}

Status find_row(const Fde& fde, uint64_t pc, Row& row) {
  const std::optional<uint8_t> return_address = slot_of_column(fde.cie.return_address_column);
  if (!return_address) return Error{ErrorKind::unsupported, "unknown return address column"};
  row = {.range = fde.range,
         .is_signal_frame = fde.cie.is_signal_frame,
         .needs_call_check = fde.cie.format == FrameFormat::debug_frame,
         .return_address_slot = *return_address,
         .fde_instructions = fde.instructions,
         .cie_instructions = fde.cie.instructions};
  return Interpreter(fde, pc, row).run();
}

}  // namespace unspool::dwarf
