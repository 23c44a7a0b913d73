#include "report/namer.hpp"

namespace unspool::report {

std::span<const symbolize::Call> Namer::calls_at(const unwind::TraceEntry& entry) {
  const Address address = entry.address.for_lookup();
  const process::Module* module = report_.module_at(address);
  frames_.clear();
  bool kept_all = true;
  const auto visit = [&](const symbolize::Call& frame) { kept_all = kept_all && keep(frame); };
  Status status = run_under(shield_, [&] {
    if (module != nullptr) {
      symbolizer_.calls_at(*module, address, visit);
    } else if (report_.jit_process != process::Module::no_process) {
      symbolizer_.jit_calls_at(report_.jit_process, address, visit);
    }
  });
  if (status && !kept_all) status = out_of_memory;
  if (status && !frames_.empty()) return frames_.span();
  unnamed_.problem = status ? "not in any module" : status.error().message;
  return {&unnamed_, 1};
}

bool Namer::keep(symbolize::Call frame) {
  for (std::string_view* text : {&frame.function, &frame.linkage_name, &frame.file}) {
    const Result<std::string_view> copy = text_.copy(*text);
    if (!copy) return false;
    *text = *copy;
  }
  return frames_.push_back(frame);
}

}  // namespace unspool::report
