#pragma once

#include <csignal>

#include "crash/alternate_stack.hpp"
#include "crash/relay/handler_stacks.hpp"
#include "crash/relay/mask_notes.hpp"
#include "crash/signals.hpp"

namespace unspool::preload {

using crash::HandlerRoom;
using crash::MaskNotes;

/// A call that sets a mask while it waits. This lies in the call's frame.
struct Wait {
  crash::SignalSet mask;
  /// The complement of this record's address.
  Address seal;
};

/// What a new thread takes over from the one that starts it.
struct InheritedState {
  MaskNotes masks;
  /// A bit for each seccomp filter that applies to the thread.
  uint64_t filters;
};

/// What the wrappers keep for each thread.
struct ThreadState : InheritedState {
  /// Ours, which the kernel has unless the program has set a large one.
  crash::AlternateStack* stack;
  /// One of the program's that the kernel does not know of: a small one, or in a profile any.
  stack_t small_stack;
  /// Whether the program has asked for ours, with `unspool_prepare_thread`.
  bool is_stack_lent;
  /// Set by `sigsuspend` and its like. A handler may have jumped out of that call.
  const Wait* wait;
  /// Calls of the program's handlers for fatal signals that have not returned, or never will.
  unsigned open_deliveries;
  crash::NestedFaults nested_faults;
};

/// The calling thread's state. Null in a thread that has not started through us, or whose storage
/// has been overwritten. Signal-safe.
ThreadState* own_state();

/// Whether the caller runs on another process's thread state, as a vfork child does. Signal-safe.
inline bool is_state_borrowed() { return crash::this_thread_id() != crash::noted_thread_id(); }

/// Makes `own_state` succeed from now on.
ThreadState& create_own_state();

}  // namespace unspool::preload
