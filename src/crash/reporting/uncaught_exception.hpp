#pragma once

#include "base/arena.hpp"
#include "report/builder.hpp"

namespace unspool::crash {

/// Adds the C++ exception that nothing caught, if there is one, to the cause of the calling
/// thread's abort. It reads the program's data and calls its `what()`, so it needs a `Guard`; each
/// field is set as soon as it is known.
void find_uncaught_exception(process::ModuleSet& modules, unwind::Trace trace, report::Cause& cause,
                             Arena& arena);

}  // namespace unspool::crash
