#pragma once

#include "dwarf/cfi_row.hpp"

namespace unspool::unwind {

/// A row with its own copy of its expressions, so that it may be copied as bytes and outlive its
/// tables. Signal-safe.
class PortableRow {
 public:
  /// Copies the row. Fails if the expressions take more than 256 bytes; a signal trampoline's take
  /// about 100.
  Status assign(const dwarf::Row& row);

  /// The copy, valid while this object stays where it is.
  const dwarf::Row& get() {
    row_.fde_instructions = expressions_;
    return row_;
  }

 private:
  dwarf::Row row_;
  std::array<uint8_t, 256> expressions_{};
};

}  // namespace unspool::unwind
