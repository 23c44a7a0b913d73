#pragma once

#include "base/function_ref.hpp"
#include "dwarf/unit.hpp"

// Which addresses an entry or a unit covers. Thread-safe and signal-safe.
//
// Linkers leave the ranges of discarded code in place, starting at 0 or at a marker value. So
// only ranges that start inside `code`, the file's executable sections, are visited.

namespace unspool::dwarf {

/// Visits an entry's ranges, none of them empty, until `visit` fails.
Status for_each_range(const Unit& unit, const CodeAttributes& attributes, AddressRange code,
                      FunctionRef<Status(AddressRange)> visit);

/// Visits the ranges of .debug_aranges, each with its unit's offset, until `visit` fails.
Status for_each_unit_range(const DebugSections& sections, AddressRange code,
                           FunctionRef<Status(AddressRange, uint64_t)> visit);

}  // namespace unspool::dwarf
