#include "report/report.hpp"

namespace unspool::report {

const process::Module* Report::module_at(Address address) const {
  const std::optional<size_t> index = process::index_of_module_at(modules, address);
  return index ? &modules[*index] : nullptr;
}

}  // namespace unspool::report
