#pragma once

#include "process/core/core_process.hpp"

namespace unspool::inspect {

/// Has a compressed core keep all that the walks of its threads will read. Each thread that went
/// back for a part by itself would cost a pass over the file; here they share their passes.
void gather_stacks(process::CoreProcess& core);

}  // namespace unspool::inspect
