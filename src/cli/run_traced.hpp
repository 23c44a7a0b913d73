#pragma once

#include <string>

namespace unspool::cli {

/// If the program, looked up as execvp would, is static and so cannot be preloaded, starts a
/// process that traces this one and reports its crash, with the settings in the environment.
/// The caller then becomes the program. Only warns if tracing is not allowed.
void trace_if_static(const std::string& program);

}  // namespace unspool::cli
