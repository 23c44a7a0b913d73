#pragma once

#include "process/core/core_notes.hpp"
#include "process/memory.hpp"

namespace unspool::process {

/// As `Process::command_line`. The notes have only the first 80 bytes, with nothing to tell the
/// arguments apart, so it is read from the first thread's stack if the core has that.
std::string_view read_core_arguments(const CoreNotes& notes, Memory& memory,
                                     std::span<char> buffer);

}  // namespace unspool::process
