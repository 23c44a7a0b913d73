#pragma once

#include <csignal>

#include "crash/settings.hpp"

namespace unspool::crash {

/// Takes over the fatal signals the first time, and replaces the settings each time. Errors carry
/// an errno value. Thread-safe; not signal-safe.
Status install_handler(const Settings& chosen);

/// Reports the crash that a handler of the program's was given, and returns. Thread-safe and
/// signal-safe.
void report_crash(const siginfo_t& info, const void* context);

}  // namespace unspool::crash
