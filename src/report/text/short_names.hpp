#pragma once

#include <string_view>

#include "base/writer.hpp"

namespace unspool::report {

/// Writes a demangled name as its author would have: without the standard library's inline
/// namespaces, default template arguments and ABI tags, and with `std::string` and its like by
/// their usual names. Escapes as `Writer::printable` does. Signal-safe.
void print_short_name(Writer& out, std::string_view name);

}  // namespace unspool::report
