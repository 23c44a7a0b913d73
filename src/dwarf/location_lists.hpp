#pragma once

#include "base/function_ref.hpp"
#include "dwarf/unit.hpp"

namespace unspool::dwarf {

/// An expression that says where a variable is, and the addresses for which it is given.
struct Location {
  Bytes expression;
  /// Nothing if it is not from a list.
  std::optional<AddressRange> range;
};

/// Is told of each part of a section before that is read, for sections that are expanded on demand.
using BeforeReading = FunctionRef<Status(Bytes part)>;
inline constexpr auto needs_no_expanding = [](Bytes) { return Status(); };

/// Where a variable is at one address, from the list that `list` names in
/// `section`: .debug_loclists, or .debug_loc before DWARF 5. Empty if the list has none there.
/// `is_entry` says that a function starts there, and then an empty range counts too, as gcc writes
/// for an argument that the first statement changes. Thread-safe and signal-safe.
Result<Location> find_location(const Unit& unit, Bytes section, Value list, FileAddress address,
                               bool is_entry = false,
                               BeforeReading before_reading = needs_no_expanding);

}  // namespace unspool::dwarf
