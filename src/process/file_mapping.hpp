#pragma once

#include <span>
#include <string_view>

#include "base/function_ref.hpp"
#include "process/module_set.hpp"

namespace unspool::process {

/// A stretch of a file in a process's memory.
struct FileMapping {
  AddressRange range;
  uint64_t offset = 0;
  std::string_view path;
  bool deleted = false;
};

/// Adds the programs and libraries among a process's mappings, which are in order of address.
/// `may_be_code` tells a loaded file from one that is mapped as data. Thread-safe.
Status add_mapped_modules(std::span<const FileMapping> mappings, int process,
                          FunctionRef<bool(Address)> may_be_code, ModuleSet& modules);

}  // namespace unspool::process
