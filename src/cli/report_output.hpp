#pragma once

#include "cli/command.hpp"
#include "cli/debug_files.hpp"
#include "report/report.hpp"

namespace unspool::cli {

/// Expands the debug information of the modules that have frames, on all cores.
void preload_modules(const report::Report& report, symbolize::Symbolizer& symbolizer);

/// Names a report's frames and prints it on standard output.
void print_report(const report::Report& report, DebugFiles& files, bool as_json);

}  // namespace unspool::cli
