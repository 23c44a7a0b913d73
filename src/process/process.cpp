#include "process/process.hpp"

#include "base/text.hpp"
#include "process/maps.hpp"

namespace unspool::process {

std::string_view Process::command_line(std::span<char> buffer) {
  if (proc_id() == Module::no_process) return {};
  FixedString<48> path;
  write_proc_folder(path, proc_id()).text("cmdline");
  const Result<sys::File> file = sys::File::open(path.c_str());
  return {buffer.data(), file ? file->read(buffer).value_or(0) : 0};
}

Address Process::find_registration_list() {
  Address list = 0;
  for (size_t index = 0; list == 0 && index < modules_.modules().size(); ++index) {
    const Module& module = modules_.modules()[index];
    if (!base_name(module.path).starts_with("libunwind")) continue;
    const elf::Image file = modules_.file(index).value_or({});
    if (const std::optional<elf::Section> ours = file.find_section(UNSPOOL_REGISTRY_SECTION))
      return module.bias + ours->address;
    // The original exports only a function that returns the address.
    modules_.for_each_symbol(index, [&](std::string_view name, AddressRange function) {
      if (name != "_U_dyn_info_list_addr") return true;
      uint8_t code[32];
      const size_t size = std::min<uint64_t>(function.size(), memory_.fetch(function.start, code));
      list = architecture_->returned_address({code, size}, function.start);
      return false;
    });
  }
  return list;
}

}  // namespace unspool::process
