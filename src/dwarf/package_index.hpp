#pragma once

#include "base/result.hpp"
#include "dwarf/debug_sections.hpp"

namespace unspool::dwarf {

/// Narrows the sections of a .dwp file to what the unit with this ID contributed, through
/// .debug_cu_index of DWARF 5 or of the GNU extension to DWARF 4. Thread-safe and signal-safe.
Result<DebugSections> find_in_package(const DebugSections& package, uint64_t dwo_id);

}  // namespace unspool::dwarf
