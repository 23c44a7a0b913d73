#pragma once

#include <span>

#include "process/local/loader_state.hpp"
#include "process/local/local_modules.hpp"

// The list of libraries whose rules are cached, by which a walk notices when one has been replaced.
// Walks must ask of each what `is_still_loaded` does, with no lock and no probe, so the list has
// only a word for its place and one for its build ID. Everything here is lock-free, thread-safe and
// signal-safe.

namespace unspool::unwind {

/// Adds a library to the list in place of any that it overlaps, after calling `on_new` unless it
/// is there already. False if it has no build ID to be known by.
bool add_cached_module(const process::LocalModule& module, FunctionRef<void()> on_new);

/// The range of the module at `address` if that is permanent or the one on the list; otherwise
/// empty. It must be in use by the calling thread. `now` is for `keep_confirmed_modules`.
AddressRange confirm_module(Address address, process::LoaderState now);

/// Takes off the list all but those that were confirmed in this state, as far as their ranges fit
/// in `room`. Returns the ranges.
std::span<AddressRange> keep_confirmed_modules(process::LoaderState state,
                                               std::span<AddressRange> room);

}  // namespace unspool::unwind
