#pragma once

#include <cstdint>

#include "base/function_ref.hpp"

// Fatal signals that the program ignores. A fault ends the process even if its signal is ignored,
// so the crash handler stands in for that action too. This does the rest of what ignoring means.
// Thread-safe and signal-safe.

namespace unspool::preload {

/// Says that the crash handler may stand in for ignoring this signal.
void note_ignored(int signal);

/// Drops the signal if it is waiting for any thread.
void discard_if_pending(int signal);

/// Whether a new program runs in a child, or takes this one's place by `exec`.
enum class Start : uint8_t { child, replacement };

/// Calls `start_program` with SIG_IGN really set where we stand in for it, since a new program
/// inherits only the real action.
int with_real_ignores(Start start, FunctionRef<int()> start_program);

}  // namespace unspool::preload
