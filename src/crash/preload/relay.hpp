#pragma once

// Passes a signal from its entry to the program's handler, on the stack and with the mask that the
// kernel would have chosen, or else to the crash handler. Thread-safe and signal-safe.

namespace unspool::preload {

/// If the caller is inside the program's handler for a fatal signal, reports that signal and
/// returns true.
bool report_signal_being_handled();

/// The same for a caller that ends the process at once, by `last_signal` unless that is 0. Any
/// other signal that comes during the report stays blocked.
bool report_signal_before_end(int last_signal);

/// Reports it for a caller of `exec`, with which a handler for SIGSYS may only be emulating that
/// call.
void report_signal_before_exec();

}  // namespace unspool::preload
