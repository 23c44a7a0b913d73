#pragma once

#include <span>
#include <string_view>

// Tidies the names of C++ coroutines. Compilers split a coroutine into parts, whose symbols end in
// ".actor", ".destroy" or the like. gcc declares a part as taking only the coroutine's frame, and
// names the frame's type after the symbol of the user's function: `_Z4nextP14_Z4nexti.Frame.actor`.
// Signal-safe.

namespace unspool::symbolize {

/// Whether a name, mangled or not, may hold the type of such a frame.
bool mentions_coroutine_frame(std::string_view name);

/// The symbol of the coroutine if `type` is its frame; otherwise empty.
std::string_view coroutine_of_frame(std::string_view type);

/// The suffix for a part of a coroutine that `text` starts with; empty if there is none.
std::string_view leading_coroutine_suffix(std::string_view text);

/// Removes suffixes such as ".cold" and ".isra.0", but not one for a part of a coroutine.
std::string_view without_optimizer_suffix(std::string_view symbol);

/// In a name from DWARF, turns "next(_Z4nexti.Frame*)" into "next". The result is terminated, and
/// in `buffer`, which must be longer than `name`.
std::string_view without_frame_parameters(std::string_view name, std::span<char> buffer);

}  // namespace unspool::symbolize
