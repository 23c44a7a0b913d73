#pragma once

#include <string>
#include "tools/problems.hpp"

namespace unspool::tools {

/// If the program, looked up as execvp would, is static and so cannot be preloaded, starts a
/// process that traces this one and reports its crash, with the settings in the environment.
/// The caller then becomes the program. Only warns if tracing is not allowed. `print_error` is
/// called in the tracing process, if that has no report to give.
void trace_if_static(const std::string& program, const Warn& warn, const Warn& print_error);

}  // namespace unspool::tools
