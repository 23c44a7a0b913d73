#pragma once

#include "process/live/live_memory.hpp"
#include "process/module_set.hpp"

namespace unspool::process {

/// Fills an empty set with the modules of a live process, the vDSO included. If `code` is given it
/// gets every executable range, in order. Opens no module's file. Thread-safe.
Status list_live_modules(LiveMemory& memory, ModuleSet& modules,
                         PageVector<AddressRange>* code = nullptr);

/// Whether one of the ranges, which are in order, holds the address. Thread-safe.
bool covers(std::span<const AddressRange> ranges, Address address);

}  // namespace unspool::process
