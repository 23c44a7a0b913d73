#pragma once

#include "cli/command.hpp"
#include "report/report.hpp"
#include "tools/debug_files.hpp"

namespace unspool::cli {

/// Names a report's frames and prints it on standard output.
void print_report(const report::Report& report, tools::DebugFiles& files, bool as_json);

}  // namespace unspool::cli
