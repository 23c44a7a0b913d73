#pragma once

#include <cstdint>

#include "process/tasks.hpp"

// What a stop or a signal does to the system call that a thread sleeps in. Thread-safe and
// signal-safe.

namespace unspool::process {

/// Whether the kernel is known to resume this call after a stop as if nothing had happened.
/// Others may fail with EINTR, as epoll_wait does, or return a short count, as write does.
bool survives_stop(int64_t number);

/// Whether the call may be made again after it has failed with EINTR, unlike close.
bool is_repeatable(int64_t number);

/// Whether the call adds to `Tasks::finished_writes` before it returns.
bool counts_as_write(int64_t number);

/// Whether a stop can make the call return a count where it would have gone on to do the rest.
bool may_end_halfway(const SleepingCall& call);

}  // namespace unspool::process
