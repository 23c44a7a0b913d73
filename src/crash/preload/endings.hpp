#pragma once

// The calls that end a process past the crash handler. Thread-safe and signal-safe.

namespace unspool::preload {

/// For a caller that exits at once. Reports the signal whose handler it is in, if any, and does not
/// return while another thread's crash is being reported.
void prepare_to_end();

/// Does the first of those if `kill` with these arguments ends the process.
void prepare_for_kill(int target, int signal);

}  // namespace unspool::preload
