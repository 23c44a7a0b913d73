#pragma once

#include <atomic>

#include "target/local_modules.hpp"

// Keeps the local caches right while libraries come and go. Another library can take both the
// address and the link map of one that was closed, so only the build ID tells them apart.
// Everything here is lock-free, thread-safe and signal-safe.

namespace unspool::unwind {

/// Makes sure that the caches hold no other module's rules for this one's addresses, so that its
/// own may be added. False if they may not, because it has no build ID to be known by.
bool admit_module(const target::LocalModule& module);

/// The range of the module at `address` if that is the one that was admitted; otherwise empty.
AddressRange confirm_module(Address address);

/// Changes whenever cached rules are erased, before a new module is confirmed.
extern constinit std::atomic<uint32_t> module_generation [[gnu::visibility("hidden")]];

}  // namespace unspool::unwind
