#pragma once

#include "process/tasks.hpp"
#include "unwind/frame.hpp"

// What stopping a thread does to the system call that it sleeps in. Thread-safe.

namespace unspool::inspect {

/// The innermost frame of a sleeping thread, with the few registers that /proc gives.
unwind::Frame frame_of(const process::SleepingCall& call);

/// Changes a stopped thread's `user_regs_struct` so that a call that has failed with EINTR is made
/// again, unless a signal's handler runs first. Returns whether there was such a call. `signal` is
/// the one that the thread has stopped to take, or 0, and `before` is where it was last seen
/// asleep.
bool arrange_restart(std::span<uint64_t> status, process::Tasks& tasks, int thread, int signal,
                     const std::optional<process::SleepingCall>& before);

}  // namespace unspool::inspect
