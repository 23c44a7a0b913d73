#pragma once

#include "symbolize/binary.hpp"

// What a binary's code tells about an address from a log. A debug file has no code, and tells less.

namespace unspool::tools {

/// Whether the address lies in an executable segment, or just past one.
bool is_code(const symbolize::Binary& binary, FileAddress address);

/// Whether a signal handler returns there, so that the next frame is an interrupted instruction.
bool is_signal_trampoline(symbolize::Binary& binary, FileAddress address);
bool is_trampoline_symbol(std::string_view name);

/// Whether the code shows that no call comes before the address.
bool follows_no_call(const symbolize::Binary& binary, FileAddress address);

}  // namespace unspool::tools
