#pragma once

#include "base/arena.hpp"
#include "report/builder.hpp"

namespace unspool::crash {

/// Adds the C++ exception that nothing caught, if there is one, to the cause of a thread's abort,
/// and gives the thread the stack of its first throw if that was recorded and is another.
///
/// In this process it must be the calling thread. The program's `what()` is then called, so it
/// needs a `Guard`; each field is set as soon as it is known. In any other, the exception is found
/// only through libunspool-exceptions, from the thread's `thread_pointer`.
void find_uncaught_exception(process::Process& process, report::Thread& thread,
                             report::Cause& cause, Arena& arena);

}  // namespace unspool::crash
