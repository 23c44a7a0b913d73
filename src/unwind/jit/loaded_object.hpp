#pragma once

#include "base/arena.hpp"
#include "elf/image.hpp"

namespace unspool::unwind {

/// Turns a copy of the object file that a JIT shows to debuggers into an ordinary linked file,
/// whose addresses are the process's. JITs only put their sections' addresses in the headers, and
/// leave symbols and often relocations as they were. Thread-safe and signal-safe.
Result<elf::Image> link_loaded_object(std::span<uint8_t> object);

}  // namespace unspool::unwind
