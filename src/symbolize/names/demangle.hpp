#pragma once

#include <string_view>

#include "base/arena.hpp"

// Turns the linker's names back into the source's. `name` must be terminated. The result is
// terminated too: text in `arena`, or `name` itself if it is not mangled, cannot be read or memory
// runs out. Thread-safe and signal-safe; the work is done on a private stack.

namespace unspool::symbolize {

inline constexpr size_t max_mangled_size = size_t{64} << 10;
inline constexpr size_t max_demangled_size = size_t{1} << 20;

/// False in a build without libiberty, where every name stays as it is.
bool can_demangle();

/// Whether a symbol starts as C++'s or Rust's do.
bool is_mangled(std::string_view name);

/// Demangles a C++ or Rust symbol. Of a C++ name, the expressions, the signature or the template
/// arguments are left out if they cannot be read with certainty or are over a limit.
std::string_view demangle(std::string_view name, Arena& arena);

/// Demangles what `std::type_info::name` returns.
std::string_view demangle_type(std::string_view name, Arena& arena);

}  // namespace unspool::symbolize
