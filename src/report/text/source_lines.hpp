#pragma once

#include "base/result.hpp"
#include "base/writer.hpp"
#include "symbolize/call.hpp"

namespace unspool::report {

/// Quotes a call's line and the one before it, with a warning if the file is newer than the binary.
/// If its checksum differs, only says that. Prints nothing unless the file is a regular one of at
/// most 256 MiB that has that line. Thread-safe and signal-safe.
Status print_source_lines(Writer& out, const symbolize::Call& call);

}  // namespace unspool::report
