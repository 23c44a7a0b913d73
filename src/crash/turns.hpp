#pragma once

#include "crash/reporter.hpp"

// One thread reports at a time, and each crash is reported once. Thread-safe and signal-safe; the
// caller must have all signals blocked.

namespace unspool::crash {

/// Returns once the incident has been reported: by this call, by another thread that crashed at
/// the same time, or earlier, when a handler of the program's has raised a second signal.
void report_once(const Settings& settings, const Incident& incident);

/// Says that the program has got over the last crash, so that another like it is news.
void forget_last_crash();

}  // namespace unspool::crash
