#pragma once

#include "arch/architecture.hpp"
#include "dwarf/cfi_entry.hpp"

namespace unspool::symbolize {

/// Whether the stack pointer is where the function's prologue has left it, as far as the call frame
/// information tells. Compilers count a variable's place from there, also in code that has yet to
/// make the frame, has undone it, or has pushed a call's arguments. Thread-safe and signal-safe.
bool is_stack_pointer_at_rest(const arch::Architecture& architecture, const dwarf::Fde& fde,
                              FileAddress address);

}  // namespace unspool::symbolize
