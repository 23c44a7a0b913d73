#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/function_ref.hpp"

// Gets at what a program wrote, inside whatever a logger has made of it.

namespace unspool::tools {

/// What comes between a frame and its name.
inline constexpr std::string_view name_arrow = " => ";

/// Cuts a line wherever a program's own line may end: at a line ending, also an escaped one, a
/// quote, a change of colour, or a name that we have added. A message keeps its logger's prefix.
void for_each_message(std::string_view line, FunctionRef<void(std::string_view)> visit);

/// Replaces the no-break spaces that a log has if it was copied from a web page.
std::string with_plain_spaces(std::string_view line);

/// The start of the line that makes the first `size` bytes of `with_plain_spaces(line)`.
std::string_view original_start(std::string_view line, size_t size);

/// Undoes the escapes of JSON that a message may hold.
std::string unescaped(std::string_view text);

std::string_view without_trailing_blanks(std::string_view text);

// These remove something from the text if it is there, and else leave the text alone.

/// Returns how many there were.
size_t remove_leading_blanks(std::string_view& text);
std::optional<uint64_t> remove_leading_hex(std::string_view& text);
std::optional<uint64_t> remove_trailing_decimal(std::string_view& text);

std::string_view leading_hex_digits(std::string_view text);

}  // namespace unspool::tools
