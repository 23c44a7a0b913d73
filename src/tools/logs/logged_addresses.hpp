#pragma once

#include "symbolize/binary.hpp"
#include "tools/logs/log_entries.hpp"

// Each writer of a log counts from another place. These give the address in the file, or nothing if
// the numbers do not fit the binary's segments.

namespace unspool::tools {

std::optional<FileAddress> file_address_of(const KernelFault& fault, symbolize::Binary& binary);
std::optional<FileAddress> file_address_of(const CoredumpFrame& frame, symbolize::Binary& binary);
/// For a frame that has a module.
std::optional<FileAddress> file_address_of(const GlogFrame& frame, symbolize::Binary& binary);

/// By how much glog's offsets in the binary are too low. Unless that is 0, its names are wrong too.
uint64_t glog_offset_error(symbolize::Binary& binary);

/// Whether no library can have the address in a process that runs the program.
bool can_only_be_in_program(Address address, symbolize::Binary& program);

}  // namespace unspool::tools
