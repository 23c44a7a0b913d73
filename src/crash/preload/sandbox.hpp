#pragma once

#include <cstdint>

#include "base/function_ref.hpp"
#include "base/writer.hpp"

// A seccomp filter may kill the program for a system call that only we make. So we keep a copy of
// each filter that the program installs, and do without the calls that it would punish. Everything
// here is thread-safe and signal-safe.

namespace unspool::preload {

/// Runs a call that installs a filter, given as `seccomp` takes it, and returns its result.
long install_filter(unsigned long mode, unsigned long flags, const void* program,
                    FunctionRef<long()> install);

/// Runs `calls` at a time when no other thread is installing a filter, which could come into force
/// between our check of a call and the call.
void while_filters_stay(FunctionRef<void()> calls);

/// For `Heritage::filters`, where it is not known which apply.
uint64_t every_known_filter();

/// A filter outlives `exec`, and the new program cannot read it. So this writes an entry for its
/// environment, or nothing if there is no call to avoid.
void describe_sandbox(Writer& entry);
/// Reads that entry.
void inherit_sandbox();

}  // namespace unspool::preload
