#pragma once

#include <csignal>

#include "crash/relay/program_action.hpp"

// The signal actions that the program has set. Where one needs the relay, the kernel has one of the
// signal entries in place of its handler, and the entry's number says which action that stands for.
// An entry never changes its meaning, so the kernel alone knows the current action, also in a vfork
// child. The crash handler poses as the default action, so that runtimes which look at the former
// handler (Rust, the JVM, Go) behave as they do without us. Thread-safe and signal-safe.

namespace unspool::preload {

using crash::ProgramAction;

/// The action that a signal entry stands for; see arch/signal_frame.hpp.
const ProgramAction& action_of_entry(size_t entry);

/// Puts the crash handler in the place of the default actions. Not signal-safe.
void pose_as_default_actions();

/// Whether the crash handler stands in for the signal's default action now.
bool is_posing(int signal);

/// Whether a handler that the kernel has is ours, in the place of SIG_IGN.
bool stands_for_ignoring(crash::Handler handler);

/// Restores the default action, as the program is to see it.
void reset_action(int signal);

/// Changes whenever the program gives a fatal signal its default action.
unsigned reset_count();

/// Whether Go's runtime has been seen in the process. Go asks the kernel for masks and alternate
/// stacks directly. It takes our stack for its own, and its goroutines' stacks have no room for a
/// handler. So nothing may be pretended to it.
bool is_go_running();

}  // namespace unspool::preload
