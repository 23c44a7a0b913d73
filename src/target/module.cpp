#include "target/module.hpp"

#include <algorithm>

namespace unspool::target {

std::optional<size_t> index_of_module_at(std::span<const Module> modules, Address address) {
  // Bounds the search for an address that is in none.
  constexpr size_t max_modules_in_gaps = 256;
  const auto start_of = [](const Module& module) { return module.range.start; };
  const auto count = static_cast<size_t>(std::ranges::upper_bound(modules, address, {}, start_of) -
                                         modules.begin());
  for (size_t index = count; index-- != 0 && count - index <= max_modules_in_gaps;) {
    if (modules[index].range.contains(address)) return index;
  }
  return std::nullopt;
}

}  // namespace unspool::target
