#include "process/module.hpp"

#include <algorithm>

namespace unspool::process {

size_t count_modules_up_to(std::span<const Module> modules, Address address) {
  const auto start_of = [](const Module& module) { return module.range.start; };
  return static_cast<size_t>(std::ranges::upper_bound(modules, address, {}, start_of) -
                             modules.begin());
}

std::optional<size_t> index_of_module_at(std::span<const Module> modules, Address address) {
  const size_t count = count_modules_up_to(modules, address);
  for (size_t back = 1; back <= std::min(count, max_modules_in_gaps); ++back) {
    if (modules[count - back].range.contains(address)) return count - back;
  }
  return std::nullopt;
}

}  // namespace unspool::process
