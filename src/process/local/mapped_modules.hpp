#pragma once

#include "process/local/local_modules.hpp"

namespace unspool::process {

/// `find_local_module` for C libraries whose loader cannot be asked: reads the process's list of
/// mappings on a miss, and remembers what it found. Thread-safe and signal-safe.
Result<LocalModule> find_mapped_module(Address address);

}  // namespace unspool::process
