#pragma once

#include <optional>

#include "process/local/local_modules.hpp"

// Describes a module of this process from its headers in memory, all but its path and whether it
// is permanent. Thread-safe and signal-safe.

namespace unspool::process {

/// Whether this is the header of a module that this process could have loaded.
bool is_loaded_header(const Elf64_Ehdr& fields);

/// The module with these program headers. It is filled in place, since a copy would take much of a
/// capture's stack.
void describe_loaded_segments(std::span<const Elf64_Phdr> segments, uint64_t bias,
                              LocalModule& module);

/// The module whose ELF header is at `header`, the start of a readable page.
std::optional<LocalModule> describe_loaded_image(Address header);

/// The program, from the headers that the kernel points to.
LocalModule describe_program_image();

}  // namespace unspool::process
