#pragma once

#include <string_view>

#include "base/address.hpp"

namespace unspool::target {

/// A stretch of a file in a process's memory.
struct FileMapping {
  AddressRange range;
  uint64_t offset = 0;
  std::string_view path;
  bool deleted = false;
};

}  // namespace unspool::target
