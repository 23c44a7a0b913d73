#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

// Tells without a lock or a system call whether any library has been loaded or unloaded.
//
// glibc reports the counts for that only through dl_iterate_phdr, under a lock. So when our own
// library is loaded, it looks for the words from which they come, and reads those from then on.
// Everything here is thread-safe and signal-safe.

namespace unspool::process {

/// A stamp of which libraries are loaded. While two of these are known and equal, the same
/// libraries are loaded at the same places.
enum class LoaderState : uint64_t {
  /// The counts were not found, as with musl and in static programs.
  unknown = 0,
};

LoaderState loader_state();

/// How many modules are loaded in that state, if it is known.
std::optional<size_t> count_of_loaded(LoaderState state);

/// Whether `now` is the present state, and no library has been unloaded since `earlier`.
bool has_only_loaded(LoaderState earlier, LoaderState now);

/// Whether some thread is inside `dlopen` or `dlclose`, if that is known.
bool is_loader_busy();

}  // namespace unspool::process
