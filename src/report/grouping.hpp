#pragma once

#include <span>

#include "base/function_ref.hpp"
#include "report/report.hpp"

namespace unspool::report {

/// Visits each set of threads that have the same stack, wait for the same lock if for any, and did
/// not crash, and each other thread alone. The sets, and the threads in each, keep their order.
/// Without memory, every thread is alone. Signal-safe.
void for_each_group(std::span<const Thread> threads,
                    FunctionRef<void(std::span<const Thread* const>)> visit);

}  // namespace unspool::report
