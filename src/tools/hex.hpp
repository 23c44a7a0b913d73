#pragma once

#include <charconv>
#include <optional>
#include <string_view>
#include <vector>

#include "elf/build_id.hpp"

namespace unspool::tools {

/// Nothing unless the text is all hexadecimal digits, and fits.
inline std::optional<uint64_t> parse_hex(std::string_view digits) {
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, 16);
  return error == std::errc() && end == digits.end() ? std::optional(value) : std::nullopt;
}

/// Nothing unless the text is pairs of hexadecimal digits.
inline std::optional<std::vector<uint8_t>> parse_bytes(std::string_view digits) {
  std::vector<uint8_t> bytes;
  for (; digits.size() >= 2; digits.remove_prefix(2)) {
    const std::optional<uint64_t> byte = parse_hex(digits.substr(0, 2));
    if (!byte) return std::nullopt;
    bytes.push_back(static_cast<uint8_t>(*byte));
  }
  return digits.empty() ? std::optional(std::move(bytes)) : std::nullopt;
}

inline std::optional<elf::BuildId> parse_build_id(std::string_view digits) {
  const std::optional<std::vector<uint8_t>> bytes = parse_bytes(digits);
  return bytes ? std::optional(elf::BuildId(*bytes)) : std::nullopt;
}

}  // namespace unspool::tools
