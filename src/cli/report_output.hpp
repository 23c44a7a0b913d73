#pragma once

#include "cli/command.hpp"
#include "report/report.hpp"
#include "tools/debug_files.hpp"

namespace unspool::cli {

/// The option --values, whose value goes to `level`.
Option values_option(std::string& level);
/// What that value means. If it is empty, UNSPOOL_VALUES decides, or else the default.
resolve::ValueLevel chosen_values(const std::string& level);

/// Names a report's frames and prints it on standard output.
void print_report(const report::Report& report, tools::DebugFiles& files, bool as_json);

}  // namespace unspool::cli
