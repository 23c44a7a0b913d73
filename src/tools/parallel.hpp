#pragma once

#include <cstddef>

#include "base/function_ref.hpp"

namespace unspool::tools {

size_t usable_cores();

/// Calls `work` with each number below `count`, lowest first, on all cores.
void in_parallel(size_t count, FunctionRef<void(size_t)> work);

/// Calls `work` once on each core, for workers that find their own work.
inline void on_each_core(FunctionRef<void()> work) {
  in_parallel(usable_cores(), [&](size_t /*number*/) { work(); });
}

}  // namespace unspool::tools
