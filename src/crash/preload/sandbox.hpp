#pragma once

#include <cstdint>

#include "base/function_ref.hpp"
#include "base/writer.hpp"

// Keeps our system calls within the program's sandbox. A seccomp filter may kill the program for a
// call that only we make. So we keep a copy of each filter that the program installs, and do
// without the calls that it would punish. Everything here is thread-safe and signal-safe.

namespace unspool::preload {

/// Runs a call that installs a filter, given as `seccomp` takes it, and returns its result.
long install_filter(unsigned long mode, unsigned long flags, const void* program,
                    FunctionRef<long()> install);

/// Runs `calls` at a time when no other thread is installing a filter, which could come into force
/// between our check of a call and the call.
void while_filters_stay(FunctionRef<void()> calls);

/// The bits of all filters so far, for `InheritedState::filters` where it is not known which apply.
uint64_t every_known_filter();

/// Writes an entry for a new program's environment that names the calls to avoid, or nothing if
/// there are none. A filter outlives `exec`, and the new program cannot read it.
void describe_sandbox(Writer& entry);
/// Reads that entry.
void inherit_sandbox();

}  // namespace unspool::preload
