#pragma once

#include "base/result.hpp"

namespace unspool::crash {

/// Gives the calling thread a guarded alternate signal stack until it ends, unless it has one.
/// Errors carry an errno value. Thread-safe; not signal-safe.
Status provide_alternate_stack();

}  // namespace unspool::crash
