#pragma once

#include <cstddef>

#include "base/function_ref.hpp"

namespace unspool::tools {

size_t usable_cores();

/// Calls `work` with each number below `count`, lowest first, on all cores.
void in_parallel(size_t count, FunctionRef<void(size_t)> work);

}  // namespace unspool::tools
