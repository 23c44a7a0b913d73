#pragma once

#include <optional>

#include "arch/architecture.hpp"
#include "process/memory.hpp"
#include "unwind/frame_address.hpp"

// What the code around an address tells about it. As signal-safe as the memory is.

namespace unspool::unwind {

/// Whether the address is at the start of the code that returns from a signal handler, or, if it is
/// an interrupted instruction, at that code's system call.
bool is_at_sigreturn(const arch::Architecture& architecture, process::Memory& memory,
                     FrameAddress address);

/// Whether the instruction before `pc` could be a call; nothing if the code cannot be read.
std::optional<bool> follows_call(const arch::Architecture& architecture, process::Memory& memory,
                                 Address pc);

/// Whether `pc` is seen to follow a call, or to be where a signal handler returns to.
bool is_return_address(const arch::Architecture& architecture, process::Memory& memory, Address pc);

/// Whether the code at `pc` is a few instructions that make no frame and never return, like those
/// to which a fiber's first function returns. `end` is that of their function, or 0 if it is not
/// known.
bool is_fiber_exit(const arch::Architecture& architecture, process::Memory& memory, Address pc,
                   Address end);

}  // namespace unspool::unwind
