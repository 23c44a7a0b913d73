#pragma once

#include "process/core/core_file.hpp"

namespace unspool::process {

/// Fills in the modules of a core whose notes and segments are read: from its list of mapped
/// files, or else from the loader's link map. `program` is as in `CoreFile::open`. Thread-safe.
Status list_core_modules(CoreFile& core, const char* program);

}  // namespace unspool::process
