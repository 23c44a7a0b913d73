#pragma once

#include "crash/preload/children/child_environment.hpp"

// The calls that start another program, which is to inherit what it would without us.

namespace unspool::preload {

/// Wraps an `exec`, which `run` makes with the environment that it is given. Signal-safe.
int replace_program(const NewProgram& target, Strings environment, FunctionRef<int(Strings)> run);

/// Unblocks the dump signal, if it was blocked only for the `exec` that has started this program.
void let_dump_signal_in();

}  // namespace unspool::preload
