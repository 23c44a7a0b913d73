#pragma once

#include "compat/libunwind/abi.hpp"
#include "process/memory.hpp"

// perf's way to tables that are in a file and not in the target: dwarf_find_debug_frame describes
// them, and dwarf_search_unwind_table is handed that description. Thread-safe and signal-safe.

namespace unspool::libunwind {

/// Whether dwarf_find_debug_frame has filled this in.
bool is_table_of_file(const unw_dyn_info_t& table);

Status search_file(const unw_dyn_info_t& table, process::Memory& target, Address ip,
                   bool need_unwind_info, unw_proc_info_t& info);

}  // namespace unspool::libunwind
