#pragma once

#include <cstddef>

#include "base/address.hpp"

// Pages that were set aside earlier, which `sys::map_pages` hands out when the kernel has none.
// Each is used once. Everything here is thread-safe and signal-safe.

namespace unspool::sys {

/// Gives the pages, which must be zero and stay mapped. Only the first call counts.
void set_spare_pages(AddressRange pages);

/// They are handed out only while this is on.
void allow_spare_pages(bool is_allowed);

/// Hands out some of them; null if there are too few. A large request is refused, so that no cache
/// takes them all.
void* take_spare_pages(size_t size);

bool are_spare_pages(const void* pages);

}  // namespace unspool::sys
