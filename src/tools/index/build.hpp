#pragma once

#include <string>

#include "tools/index/stretches.hpp"

namespace unspool::tools::index {

/// About as many as fit in the 4 GiB of a GSYM file.
inline constexpr uint64_t max_rows_and_ranges = uint64_t{1} << 29;

/// The bytes of an index that gives the same answers as `binary`, whose symbolizer must not use
/// indexes itself. Uses all cores. Throws `InputError`.
std::string build(symbolize::Binary& binary, ShowProgress show_progress);

}  // namespace unspool::tools::index
