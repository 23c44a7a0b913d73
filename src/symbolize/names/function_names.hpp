#pragma once

#include <cstdint>
#include <string_view>

// Which symbols stand for one function of the source. Thread-safe and signal-safe.

namespace unspool::symbolize {

/// A symbol without its version, and without a suffix such as `.cold` or `.part.0`.
std::string_view base_symbol(std::string_view symbol);

/// The `add` of a mangled `shop::Cart::add(int)`. Empty for a name that is not mangled. Of a member
/// of a template it is the template's name, and of an operator that of its class.
std::string_view bare_identifier(std::string_view symbol);

/// Whether both have one base, or are variants of one C++ constructor or destructor.
bool are_one_function(std::string_view one, std::string_view other);

/// Is the same for symbols that `are_one_function`.
uint64_t hash_function_name(std::string_view symbol);

bool is_destructor(std::string_view symbol);

/// Whether the symbol is that of code which a linker or loader puts between a call and its target.
bool is_linker_stub(std::string_view symbol);

}  // namespace unspool::symbolize
