#pragma once

#include <cstdint>

#include "base/result.hpp"
#include "base/writer.hpp"

namespace unspool::report {

/// Quotes a line of a source file and the one before it. Prints nothing unless the file is a
/// regular one that has that line. Thread-safe and signal-safe.
Status print_source_lines(Writer& out, const char* path, uint32_t line);

}  // namespace unspool::report
