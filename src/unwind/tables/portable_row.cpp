#include "unwind/tables/portable_row.hpp"

#include <algorithm>

namespace unspool::unwind {

Status PortableRow::assign(const dwarf::Row& row) {
  row_ = row;
  row_.fde_instructions = row_.cie_instructions = {};
  size_t used = 0;
  const auto keep = [&](int32_t& operand) -> Status {
    constexpr size_t max_one_byte_length = 127;
    const Bytes bytes = row.expression(operand);
    if (bytes.size() > max_one_byte_length || bytes.size() >= expressions_.size() - used) {
      return Error{ErrorKind::too_large, "a row's expressions are too long to keep"};
    }
    operand = static_cast<int32_t>(used);
    expressions_[used] = static_cast<uint8_t>(bytes.size());
    std::ranges::copy(bytes, expressions_.begin() + used + 1);
    used += 1 + bytes.size();
    return {};
  };
  if (row.cfa_is_expression) UNSPOOL_CHECK(keep(row_.cfa_expression));
  for (size_t slot = 0; slot < dwarf::slot_count; ++slot) {
    const dwarf::RuleKind kind = row.kinds[slot];
    if (kind == dwarf::RuleKind::expression || kind == dwarf::RuleKind::val_expression) {
      UNSPOOL_CHECK(keep(row_.operands[slot]));
    }
  }
  return {};
}

}  // namespace unspool::unwind
