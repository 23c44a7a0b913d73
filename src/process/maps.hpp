#pragma once

#include <string_view>

#include "base/address.hpp"
#include "base/function_ref.hpp"
#include "base/result.hpp"
#include "base/writer.hpp"

namespace unspool::process {

/// A line of /proc/PID/maps.
struct Mapping {
  AddressRange range;
  uint64_t offset = 0;
  uint64_t inode = 0;
  bool readable = false;
  bool writable = false;
  bool executable = false;
  bool deleted = false;
  /// Without the kernel's " (deleted)"; valid during the visit only.
  std::string_view path;
};

/// Removes the " (deleted)" that /proc and core files add to a path. Signal-safe.
std::string_view without_deleted_mark(std::string_view path);

/// Writes "/proc/PID/", or its equivalent for `Module::this_process`. Signal-safe.
Writer& write_proc_folder(Writer& out, int process);

/// Visits the mappings of a process in order of address, until `visit` returns false.
/// Thread-safe and signal-safe.
Status for_each_mapping(int process, FunctionRef<bool(const Mapping&)> visit);

}  // namespace unspool::process
