#include "process/module.hpp"

#include <algorithm>

namespace unspool::process {

std::optional<size_t> index_of_module_at(std::span<const Module> modules, Address address) {
  // Bounds the search for an address that is in none.
  constexpr size_t max_modules_in_gaps = 256;
  const auto start_of = [](const Module& module) { return module.range.start; };
  const auto count = static_cast<size_t>(std::ranges::upper_bound(modules, address, {}, start_of) -
                                         modules.begin());
  for (size_t back = 1; back <= std::min(count, max_modules_in_gaps); ++back) {
    if (modules[count - back].range.contains(address)) return count - back;
  }
  return std::nullopt;
}

}  // namespace unspool::process
