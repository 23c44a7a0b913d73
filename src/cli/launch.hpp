#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"

// What `unspool run` and `unspool profile` do alike to start a program.

namespace unspool::cli {

/// Empty if it is not set.
std::string variable(const char* name);

/// Has the programs that this process starts load libunspool-crash.so. Throws `Failure`.
void export_preloading();

/// Replaces this process with the program. Returns only with the errno of a failure.
int execute(const std::vector<std::string>& command);

/// What to throw then.
Failure cannot_run(const std::string& program, int error);

}  // namespace unspool::cli
