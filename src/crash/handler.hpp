#pragma once

#include <csignal>

#include "crash/reporting/reporter.hpp"
#include "crash/settings.hpp"

// The crash handler: installing it, and what it does when a signal comes.

namespace unspool::crash {

/// Replaces the settings, and the first time sets aside what a report needs. Installs no handler.
/// Errors carry an errno value. For one thread at a time; not signal-safe.
Status prepare_reports(const Settings& chosen);

/// Does that, and takes over the dump signal and, unless preloaded, the fatal ones. Thread-safe;
/// not signal-safe.
Status install_handler(const Settings& chosen);

/// Unblocks the signals of faults in the calling thread, and SIGABRT too if the thread blocks
/// everything and `abort` would not. One that is sent to the process then still stays pending.
/// Thread-safe; not signal-safe.
void unblock_crash_signals();

// The rest is thread-safe and signal-safe.

/// The signal that asks for all threads to be printed; 0 if there is none.
int dump_signal();

/// Reports the crash or prints the threads, for a signal's handler, and returns.
void report_incident(const Incident& incident);

// These are for the handler of a fatal signal, in a `HandlerScope`.

/// Whether the default action is to do nothing: in the first process of a PID namespace, such as a
/// container's, for a signal that another has sent.
bool is_spared(const siginfo_t& info);

/// Makes the signal come again as the handler returns, with its first details and at the first
/// instruction, so that the exit status and the core are those of a process with no handler.
void die_on_return(const siginfo_t& info, void* context);

}  // namespace unspool::crash
