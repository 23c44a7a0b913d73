#include "process/local/this_process.hpp"

#include "base/text.hpp"
#include "process/local/local_memory.hpp"

namespace unspool::process {

bool ThisProcess::ProbedMemory::read(Address address, std::span<uint8_t> out) {
  return LocalMemory().read(address, out);
}

ThisProcess::ThisProcess(int id) : Process(arch::host, probed_, probed_) {
  set_id(id);
  set_code_mask(arch::host_code_mask());
}

void ThisProcess::add(const LocalModule& module) {
  if (modules().add(module) && module.is_program) program_start_ = module.range.start;
}

Status ThisProcess::list_modules() {
  return for_each_local_module([this](const LocalModule& module) { add(module); });
}

void ThisProcess::add_module_at(Address address) {
  if (const Result<LocalModule> module = find_local_module(address)) add(*module);
}

Status ThisProcess::for_each_thread(FunctionRef<void(const Thread&)> visit) {
  return tasks_.for_each([&](int thread) { visit({thread}); });
}

std::string_view ThisProcess::name() {
  const std::optional<size_t> index = modules().index_at(program_start_);
  return index ? base_name(modules().modules()[*index].path) : "";
}

}  // namespace unspool::process
