#pragma once

#include "crash/reporting/reporter.hpp"

// One thread reports at a time, and each crash is reported once. Thread-safe and signal-safe.

namespace unspool::crash {

/// Returns once the incident has been reported: by this call, by another thread that crashed at
/// the same time, or earlier, when a handler of the program's has raised a second signal. The
/// caller must be in a `HandlerScope`.
void report_once(const Settings& settings, const Incident& incident);

/// Whether any thread is writing a report or a dump.
bool is_reporting();

/// Waits while another thread's crash is ending the process, for a thread that is about to end or
/// replace it. Had that crash not been held up by its report, this one would not have got so far.
void wait_while_dying();

/// Says that the program has got over the last crash, so that another like it is news.
void forget_last_crash();

}  // namespace unspool::crash
