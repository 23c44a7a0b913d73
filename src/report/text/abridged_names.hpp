#pragma once

#include <string_view>

#include "base/writer.hpp"

// Ways to write less of a demangled name than `print_short_name` does. They escape as that does.
// Thread-safe and signal-safe.

namespace unspool::report {

/// A longer name is not read at a glance.
inline constexpr size_t widest_name = 140;

/// Writes at most `width` bytes, which must be 16 or more. The return type and the parameters of
/// lambdas go first, then template arguments from the innermost outwards, then parameters, and then
/// the outer scopes. The function's own name goes last.
void print_abridged_name(Writer& out, std::string_view name, size_t width);

/// Writes only the scopes and the name, as in `shop::Cart::add` or `main::{lambda#1}::operator()`:
/// no return type, template arguments, parameters, qualifiers or `[clone .cold]`.
void print_bare_name(Writer& out, std::string_view name);

}  // namespace unspool::report
