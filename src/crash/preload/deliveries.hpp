#pragma once

#include <csignal>

#include "crash/preload/thread_state.hpp"
#include "crash/signals.hpp"

// Which fatal signals the calling thread's handlers are in the middle of. A handler may leave by
// `longjmp` or an exception, so only the stack can tell. Thread-safe and signal-safe.

namespace unspool::preload {

/// A call of the program's handler for a fatal signal.
struct Delivery {
  const siginfo_t* info;
  const void* context;
  /// A child that the handler forks has the same stack, but has not crashed.
  int thread;
  /// The complement of this record's address.
  Address seal;
};

/// Calls the handler so that it can be found.
void deliver(crash::Handler handler, int signal, siginfo_t* info, void* context);

/// Notes a signal that is about to be delivered, and tells whether faults inside handlers are using
/// up the alternate stack.
HandlerRoom note_nesting(const siginfo_t& info, const void* context);

/// The earliest delivery that is under way below this `ucontext_t`, or below the caller if that is
/// null.
const Delivery* outermost_delivery(const void* context);

/// Whether the signal comes from a call of `abort`. A program may well raise SIGABRT, handle it and
/// go on, but `abort` does not let it.
bool is_raised_by_abort(int signal, const void* context);

}  // namespace unspool::preload
