#pragma once

#include <span>

#include "elf/build_id.hpp"
#include "tools/index/contents.hpp"

namespace unspool::tools::index {

/// The bytes of a GSYM file, which do not depend on how the records are spread over the parts.
/// Uses all cores, and empties the parts. Throws `InputError` if the file would be too large.
std::string encode(std::span<Part> parts, const elf::BuildId& build_id, bool is_partial);

}  // namespace unspool::tools::index
