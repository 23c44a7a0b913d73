#pragma once

#include "base/function_ref.hpp"
#include "dwarf/unit.hpp"

// Which addresses an entry or a unit covers. Thread-safe and signal-safe.
//
// Linkers leave the ranges of discarded code in place, starting at 0 or at a marker value. So
// only ranges that start inside `code`, the file's executable sections, are visited.

namespace unspool::dwarf {

/// Reads the ranges of entries that cover different code, such as a unit's functions.
class RangeReader {
 public:
  using Visit = FunctionRef<Status(AddressRange)>;

  explicit RangeReader(AddressRange code) : code_(code) {}

  /// Visits an entry's ranges, none of them empty, until `visit` fails.
  Status read(const Unit& unit, const CodeAttributes& attributes, Visit visit);

 private:
  Status read_pairs(const Unit& unit, uint64_t offset, Visit visit);
  Status read_list(const Unit& unit, uint64_t offset, Visit visit);

  AddressRange code_;
  /// Such entries share no lists, so together they have fewer items than the section has bytes.
  /// Without that limit a small file could take for ever.
  uint64_t items_read_ = 0;
};

/// Visits the ranges of .debug_aranges, each with its unit's offset, until `visit` fails.
Status for_each_unit_range(const DebugSections& sections, AddressRange code,
                           FunctionRef<Status(AddressRange, uint64_t)> visit);

}  // namespace unspool::dwarf
