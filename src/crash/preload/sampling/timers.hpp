#pragma once

#include "crash/signals.hpp"

// Under `unspool profile`, each thread has a timer on its own CPU time, which sends it the private
// signal. So the program keeps SIGPROF and `setitimer`, and a thread that sleeps is left asleep.
// Everything here is thread-safe, and does nothing in a process that is not being profiled.

namespace unspool::preload {

/// To be called once, when the C library has installed a handler, and before `start_thread_timer`.
void start_sampling();

/// Set by that, if it has found a store to count in.
inline constinit bool is_sampling = false;

/// A mask of the program's as the kernel is to have it. A sample that was held back would count for
/// the wrong stack, and cut the next wait short. Signal-safe.
inline crash::SignalSet with_samples_let_in(crash::SignalSet mask) {
  return is_sampling ? mask & ~crash::set_of(crash::private_signal) : mask;
}

/// Gives the calling thread its timer, until it ends. Without an alternate stack it gets none,
/// since a fiber's may have no room for a signal. Not signal-safe.
void start_thread_timer(bool has_alternate_stack);

/// Takes the private signal back from glibc, which installs a handler with its first thread. Takes
/// the result of a call that may have started one, and returns it. Signal-safe.
int after_new_thread(int result);

/// Until glibc has started its first thread, a sample may reach the handler that it installs for
/// that, which makes this system call. Signal-safe.
inline bool samples_may_call_getpid() { return !crash::has_met_library_handler(); }

/// Stops the signals, for the calling thread or for all of them. Signal-safe.
void stop_timers(bool of_all_threads);

}  // namespace unspool::preload
