#pragma once

#include "target/module_set.hpp"
#include "target/process_memory.hpp"

namespace unspool::target {

/// Fills an empty set with the modules of a live process, the vDSO included. If `code` is given it
/// gets every executable range, in order. Opens no module's file. Thread-safe.
Status list_process_modules(ProcessMemory& memory, ModuleSet& modules,
                            PageVector<AddressRange>* code = nullptr);

/// Whether one of the ranges, which are in order, holds the address. Thread-safe.
bool covers(std::span<const AddressRange> ranges, Address address);

/// Whether the process still has that module at that place. Thread-safe.
bool is_still_mapped(ProcessMemory& memory, const Module& module);

}  // namespace unspool::target
