#pragma once

#include <csignal>

// Puts the crash handler in the place of the default action, where the program cannot see it.
// Runtimes that look at the former handler (Rust, the JVM, Go) then behave as they do without us,
// and a handler of the program's has the first word. Thread-safe, and signal-safe once started.

namespace unspool::preload {

void start_relay();

/// `sigaction`, as the program is to see it.
int exchange_action(int signal, const struct sigaction* action, struct sigaction* former);

/// If the caller is inside the program's handler for a fatal signal, reports that signal and
/// returns true.
bool report_signal_being_handled();

/// Reports the signal being handled, if `kill` with these arguments is how its handler ends the
/// process.
void prepare_for_kill(int process, int signal);

}  // namespace unspool::preload
