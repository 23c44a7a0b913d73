#pragma once

#include "report/report.hpp"
#include "symbolize/symbolizer.hpp"

namespace unspool::crash {

/// Expands the compressed debug information of all frames in one pass over each file. Naming them
/// one by one would go back and forth. Signal-safe, but it reads files and so needs a guard.
void read_ahead(const report::Report& report, symbolize::Symbolizer& symbolizer);

}  // namespace unspool::crash
