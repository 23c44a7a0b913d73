#pragma once

#include "arch/architecture.hpp"
#include "process/memory.hpp"

namespace unspool::unwind {

/// Whether the code at `pc` looks like part of an entry of a procedure linkage table, the stubs
/// through which a module calls functions of other modules. As signal-safe as the memory.
bool is_in_plt_entry(const arch::Architecture& architecture, process::Memory& memory, Address pc);

}  // namespace unspool::unwind
