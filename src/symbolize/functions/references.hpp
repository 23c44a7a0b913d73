#pragma once

#include "elf/image.hpp"

namespace unspool::symbolize {

/// A larger file would take too long to search.
inline constexpr size_t max_searched_size = size_t{16} << 20;

/// Whether the file's code and data show that nothing but a call leads to the function at `start`:
/// nothing jumps there, or takes or exports its address. Thread-safe and signal-safe.
bool is_only_called(const elf::Image& file, FileAddress start);

}  // namespace unspool::symbolize
