#include "report/report.hpp"

#include <algorithm>

namespace unspool::report {

const target::Module* Report::module_at(Address address) const {
  const auto start = [](const target::Module& module) { return module.range.start; };
  const auto after = std::ranges::upper_bound(modules, address, {}, start);
  if (after == modules.begin()) return nullptr;
  const target::Module& module = *std::prev(after);
  return module.range.contains(address) ? &module : nullptr;
}

}  // namespace unspool::report
