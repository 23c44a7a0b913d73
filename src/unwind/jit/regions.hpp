#pragma once

#include "arch/architecture.hpp"
#include "dwarf/cfi_row.hpp"
#include "process/memory.hpp"

namespace unspool::unwind {

/// Works out the row for `address` from libunwind's `unw_dyn_region_info_t` list at
/// `first_region`, which describes the code in `procedure`. The row's range starts at `address`.
/// Gives up after reading a million operations. As signal-safe as the memory.
Status row_from_regions(const arch::Architecture& architecture, process::Memory& memory,
                        Address first_region, AddressRange procedure, Address address,
                        dwarf::Row& row);

}  // namespace unspool::unwind
