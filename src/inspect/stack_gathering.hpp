#pragma once

#include "process/core/core_file.hpp"

namespace unspool::inspect {

/// Has a compressed core keep all that the walks of its threads will read. Each thread that went
/// back for a part by itself would cost a pass over the file; here they share their passes.
void gather_stacks(process::CoreFile& core);

}  // namespace unspool::inspect
