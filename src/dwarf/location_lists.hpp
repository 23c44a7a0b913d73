#pragma once

#include "dwarf/unit.hpp"

namespace unspool::dwarf {

/// The expression that says where a variable is at one address, from the list that `list` names in
/// `section`: .debug_loclists, or .debug_loc before DWARF 5. Empty if the list has none there.
/// `is_entry` says that a function starts there, and then an empty range counts too, as gcc writes
/// for an argument that the first statement changes. Thread-safe and signal-safe.
Result<Bytes> find_location(const Unit& unit, Bytes section, Value list, FileAddress address,
                            bool is_entry = false);

}  // namespace unspool::dwarf
