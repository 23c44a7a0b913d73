#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The words for the values in a syminfo record. Input may be in either case.

namespace unspool::cli::syminfo {

/// Decimal, or hexadecimal after "0x".
std::optional<uint64_t> parse_number(std::string_view text);

/// "self", "parent", "none" or "extern"; empty for any other value.
std::string_view binding_name(uint16_t bound_to);
std::optional<uint16_t> binding_value(std::string_view name);

/// Bits without a name come last, as one hexadecimal number.
std::vector<std::string> flag_names(uint16_t flags);
/// Reads names and numbers with commas between them, or "none". Throws `Failure`.
uint16_t parse_flags(std::string_view text);

}  // namespace unspool::cli::syminfo
