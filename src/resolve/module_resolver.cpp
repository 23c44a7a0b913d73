#include "resolve/module_resolver.hpp"

#include "symbolize/binary.hpp"

namespace unspool::resolve {

const process::Module* ModuleResolver::module_at(Address address) const {
  const std::optional<size_t> index = process::index_of_module_at(modules_, address);
  return index ? &modules_[*index] : nullptr;
}

void ModuleResolver::name(Address address, NameVisitor visit) {
  const process::Module* module = module_at(address);
  const Calls* known = known_.find(address);
  const Result<Calls> calls = known != nullptr ? *known : look_up(module, address);
  if (calls) return visit(module, *calls);
  const symbolize::Call unnamed{.problem = calls.error().message};
  visit(module, {&unnamed, 1});
}

std::string_view ModuleResolver::index_warning(const process::Module& module) {
  std::string_view warning;
  static_cast<void>(run_guarded_([&] {
    if (const auto binary = symbolizer_.binary_of(module)) warning = (*binary)->index_warning();
  }));
  return warning;
}

Result<ModuleResolver::Calls> ModuleResolver::look_up(const process::Module* module,
                                                      Address address) {
  if (module == nullptr && proc_id_ == process::Module::no_process) return in_no_module;
  found_.clear();
  bool has_kept_all = true;
  bool is_final = true;
  const auto visit = [&](const symbolize::Call& call) {
    has_kept_all = has_kept_all && keep(call, found_);
  };
  UNSPOOL_CHECK(run_guarded_([&] {
    if (module == nullptr) return symbolizer_.jit_calls_at(proc_id_, address, visit);
    is_final = symbolizer_.calls_at(*module, address, visit);
  }));
  if (!has_kept_all) return out_of_memory;
  // A shortage may pass. In a live process, though, a JIT's names never become final.
  if (!is_final && proc_id_ == process::Module::no_process) return Calls(found_.span());
  const Result<std::span<symbolize::Call>> copy = arena_.copy(found_.span());
  if (Calls* known = copy ? known_.at(arena_, address) : nullptr) *known = *copy;
  return Calls(found_.span());
}

bool ModuleResolver::keep(symbolize::Call call, PageVector<symbolize::Call>& calls) {
  for (std::string_view* text : {&call.function, &call.linkage_name, &call.file}) {
    const Result<std::string_view> copy = arena_.copy(*text);
    if (!copy) return false;
    *text = *copy;
  }
  return calls.push_back(call);
}

}  // namespace unspool::resolve
