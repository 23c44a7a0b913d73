// The walker's interpreter, for rows that no cached rule can express.

#include "dwarf/expression.hpp"
#include "unwind/walker.hpp"

namespace unspool::unwind {
namespace {

using dwarf::RuleKind;

class RowEvaluator {
 public:
  RowEvaluator(const Walker& walker, const Frame& frame, const dwarf::Row& row)
      : walker_(walker), frame_(frame), row_(row) {}

  Result<Address> cfa() const {
    if (row_.cfa_is_expression) return evaluate(row_.cfa_expression, std::nullopt);
    UNSPOOL_TRY(base, read_column(row_.cfa_column));
    return base + static_cast<uint64_t>(row_.cfa_offset);
  }

  Result<Location> locate(size_t slot, Address cfa) const {
    using enum Location::Kind;
    const int32_t operand = row_.operands[slot];
    const RuleKind kind = row_.kinds[slot];
    switch (kind) {
      case RuleKind::same_value:
        return frame_.registers[slot];
      case RuleKind::offset:
        return Location{memory, cfa + static_cast<uint64_t>(operand)};
      case RuleKind::val_offset:
        return Location{value, cfa + static_cast<uint64_t>(operand)};
      case RuleKind::in_register:
        return location_of(static_cast<uint64_t>(operand));
      case RuleKind::expression:
      case RuleKind::val_expression: {
        UNSPOOL_TRY(result, evaluate(operand, cfa));
        return Location{kind == RuleKind::expression ? memory : value, result};
      }
      case RuleKind::undefined:
        break;
    }
    return Location{};
  }

 private:
  Location location_of(uint64_t column) const {
    const arch::Architecture& architecture = walker_.architecture;
    if (column == architecture.pc) return {Location::Kind::value, frame_.pc};
    if (column == architecture.sp) return {Location::Kind::value, frame_.sp};
    const std::optional<uint8_t> slot = dwarf::slot_of_column(column);
    return slot ? frame_.registers[*slot] : Location{};
  }

  Result<uint64_t> read_column(uint64_t column) const { return walker_.read(location_of(column)); }

  Result<uint64_t> evaluate(int32_t operand, std::optional<uint64_t> first) const {
    const auto read_register = [this](uint64_t column) { return read_column(column); };
    const auto read_memory = [this](uint64_t address, size_t size) -> Result<uint64_t> {
      uint64_t word = 0;
      if (walker_.memory.read(address, {reinterpret_cast<uint8_t*>(&word), size})) return word;
      return Error{ErrorKind::unreadable, "an expression's operand cannot be read"};
    };
    return dwarf::evaluate(row_.expression(operand), {read_register, read_memory}, first);
  }

  const Walker& walker_;
  const Frame& frame_;
  const dwarf::Row& row_;
};

}  // namespace

Step Walker::step_by_row(Frame& frame, const dwarf::Row& row) const {
  if (row.return_address_slot >= dwarf::slot_count) return StopReason::bad_unwind_info;
  const RuleKind return_rule = row.kinds[row.return_address_slot];
  if (return_rule == RuleKind::undefined) return StopReason::end_of_stack;
  if (return_rule == RuleKind::same_value &&
      (!frame.is_interrupted() || row.return_address_slot == architecture.pc)) {
    return StopReason::bad_unwind_info;
  }

  const RowEvaluator evaluator(*this, frame, row);
  const Result<Address> cfa = evaluator.cfa();
  if (!cfa) return reason_for(cfa.error());
  RegisterLocations caller;
  for (size_t slot = 0; slot < dwarf::slot_count; ++slot) {
    if ((architecture.tracked_slots >> slot & 1) == 0) continue;
    const Result<Location> location = evaluator.locate(slot, *cfa);
    // Losing any other register need not end the walk.
    if (!location && (slot == row.return_address_slot || slot == architecture.sp)) {
      return reason_for(location.error());
    }
    caller.set(slot, location.value_or({}));
  }
  const RuleKind sp_rule = row.kinds[architecture.sp];
  if (sp_rule == RuleKind::same_value || sp_rule == RuleKind::undefined) {
    caller.set(architecture.sp, {Location::Kind::value, *cfa});
  }
  caller.set(architecture.pc, caller[row.return_address_slot]);

  const Result<uint64_t> pc = read(caller[architecture.pc]);
  if (!pc) return reason_for(pc.error());
  const Result<uint64_t> sp = read(caller[architecture.sp]);
  if (!sp) return reason_for(sp.error());
  const bool read_from_stack = return_rule == RuleKind::offset && sp_rule == RuleKind::same_value;
  const AddressKind kind =
      row.is_signal_frame ? AddressKind::interrupted : AddressKind::return_address;
  const Step outcome = advance(
      frame,
      {.address = {*pc & code_mask, kind}, .sp = *sp, .is_read_from_stack = read_from_stack});
  if (outcome.ended()) return outcome;
  frame.registers = caller;
  return Step::taken();
}

}  // namespace unspool::unwind
