#pragma once

#include "symbolize/binary.hpp"

// What a binary's code tells about an address from a log. A debug file has no code, and tells less.

namespace unspool::tools {

/// Whether a signal handler returns there, so that the next frame is an interrupted instruction.
bool is_signal_trampoline(symbolize::Binary& binary, FileAddress address);
bool is_trampoline_symbol(std::string_view name);

/// Whether the code shows that no call comes before the address.
bool follows_no_call(const symbolize::Binary& binary, FileAddress address);

/// Whether the code shows that the address is in the middle of an instruction.
bool splits_instruction(symbolize::Binary& binary, FileAddress address);

/// Whether the code shows that no instruction that traps after it has run comes before the address.
bool follows_no_trap(const symbolize::Binary& binary, FileAddress address);

/// False for a debug file.
bool has_code(const symbolize::Binary& binary);

}  // namespace unspool::tools
