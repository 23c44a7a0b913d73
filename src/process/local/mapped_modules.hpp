#pragma once

#include <algorithm>
#include <utility>

#include "elf/image.hpp"
#include "process/local/local_modules.hpp"
#include "process/maps.hpp"
#include "process/memory.hpp"

// Finds modules where the C library's loader cannot be asked, in the process's list of mappings.
// Thread-safe and signal-safe.

namespace unspool::process {

/// `find_local_module` without the loader. Reads the list on a miss, and remembers what it found.
Result<LocalModule> find_mapped_module(Address address);

/// A remembered plugin that spans `address` and is still loaded, or null. Reads only through
/// `memory`, so the plugin may be closed meanwhile.
const LocalModule* recall_mapped_module(Address address, Memory& memory);

/// Calls `is_header(header, mapping)` with the mapping at `address` and each place where the ELF
/// header of its module may be, until that returns true. A template, since a capture has no stack
/// to spare for callbacks.
template <class IsHeader>
Status find_mapped_header(Address address, const IsHeader& is_header) {
  // The header is in one of the adjoining mappings of the same file's start, of which the program
  // may have made some itself. No other is read: a data file may be shorter than its mapping.
  uint64_t inode = 0;
  Address starts[8]{};
  size_t start_count = 0;
  return for_each_mapping(Module::this_process, [&](const Mapping& mapping) {
    if (mapping.inode != 0 && std::exchange(inode, mapping.inode) != mapping.inode) start_count = 0;
    if (mapping.inode != 0 && mapping.offset == 0)
      starts[start_count++ % std::size(starts)] = mapping.range.start;
    if (mapping.range.end <= address) return true;
    if (!mapping.range.contains(address) || mapping.inode == 0) return false;
    for (const Address header : std::span(starts, std::min(start_count, std::size(starts)))) {
      if (is_header(header, mapping)) break;
    }
    return false;
  });
}

/// Whether a segment that is loaded with this bias puts its file where the mapping has it.
inline bool accounts_for(const elf::Segment& segment, uint64_t bias, const Mapping& mapping) {
  return segment.type == PT_LOAD &&
         bias + segment.address - segment.offset == mapping.range.start - mapping.offset;
}

}  // namespace unspool::process
