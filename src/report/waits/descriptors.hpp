#pragma once

#include <span>

#include "base/arena.hpp"
#include "report/waits/wait.hpp"

namespace unspool::report {

/// Gives each wait that has a descriptor its `target`, from what /proc says of a live process.
/// Thread-safe and signal-safe.
void describe_descriptors(int proc_id, std::span<Wait* const> waits, Arena& arena);

}  // namespace unspool::report
