#pragma once

#include "process/core/core_process.hpp"

namespace unspool::process {

/// Fills in the modules of a core whose notes and segments are read: from its list of mapped
/// files, or else from the loader's link map. `program` is as in `CoreProcess::open`. Thread-safe.
Status list_core_modules(CoreProcess& core, const char* program);

}  // namespace unspool::process
