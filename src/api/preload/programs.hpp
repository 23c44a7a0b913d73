#pragma once

// The calls that start another program, which is to inherit what it would without us.

namespace unspool::preload {

/// Unblocks the dump signal, if it was blocked only for the `exec` that has started this program.
void let_dump_signal_in();

}  // namespace unspool::preload
