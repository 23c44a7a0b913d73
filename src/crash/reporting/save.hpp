#pragma once

#include <string_view>

#include "base/writer.hpp"
#include "report/report.hpp"

namespace unspool::crash {

/// Saves the raw report as a new file in `folder`, which is made if its parent exists. The file
/// has mode 0600 and gets its name, which is left in `path`, only once it is whole. Signal-safe.
Status save_report(const report::Report& report, std::string_view folder, StringWriter& path);

/// Ends a report with the outcome of `save_report`. Signal-safe.
void print_saving(Writer& out, std::string_view folder, std::string_view path, Status saved);

}  // namespace unspool::crash
