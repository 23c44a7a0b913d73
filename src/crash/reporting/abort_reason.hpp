#pragma once

#include "base/arena.hpp"
#include "report/report.hpp"

namespace unspool::crash {

/// Adds glibc's message and the uncaught exception, if there are any, to the cause of the calling
/// thread's SIGABRT. It reads the program's data and calls its `what()`, so it needs a `Guard`;
/// each field is set as soon as it is known.
void explain_abort(const report::Report& report, report::Cause& cause, Arena& arena);

}  // namespace unspool::crash
