#include "report/report.hpp"

namespace unspool::report {

const target::Module* Report::module_at(Address address) const {
  const std::optional<size_t> index = target::index_of_module_at(modules, address);
  return index ? &modules[*index] : nullptr;
}

}  // namespace unspool::report
