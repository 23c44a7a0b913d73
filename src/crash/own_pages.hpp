#pragma once

#include <cstddef>

#include "base/address.hpp"
#include "base/function_ref.hpp"

// The memory that the handler holds in a healthy program, and never gives back. Everything here is
// thread-safe and signal-safe.

namespace unspool::crash {

/// Where in the address space new pages go.
enum class Placement : uint8_t {
  /// For the first mappings, which come before any thread's stack and so lie above those.
  anywhere,
  /// Where a thread that overflows its stack with a large frame will not land.
  far_from_stacks,
};

/// Zeroed pages above a guard, in two mappings that are not locked; empty on failure.
AddressRange map_own_pages(size_t size, Placement placement);

/// Counts a mapping that was made elsewhere among them.
void note_own_range(AddressRange range);

/// Visits them all, with their guards.
void for_each_own_range(FunctionRef<void(AddressRange)> visit);

}  // namespace unspool::crash
