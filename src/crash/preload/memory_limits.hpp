#pragma once

// Keeps our memory from counting against the program's limits. Thread-safe.

namespace unspool::preload {

/// `mlockall`, for the program's mappings alone.
int lock_memory(int flags);

}  // namespace unspool::preload
