#include "compat/libunwind/companions/module_target.hpp"

namespace unspool::libunwind {
namespace {

using symbolize::Symbolizer;

/// A tracer meets the same libraries in one process after another, so their symbols are kept for
/// as long as it runs. Null when out of memory.
Symbolizer* lasting_symbolizer() {
  static constinit std::atomic<Symbolizer*> instance{nullptr};
  Symbolizer* first = instance.load();
  if (first != nullptr) return first;
  auto* fresh = create_in_pages<Symbolizer>();
  if (fresh == nullptr || instance.compare_exchange_strong(first, fresh)) return fresh;
  destroy_in_pages(fresh);
  return first;
}

Address global_pointer_of(const elf::Image& image, uint64_t bias) {
  const std::optional<elf::Segment> dynamic = image.find_segment(PT_DYNAMIC);
  const Address table = dynamic ? find_global_pointer(image.contents(*dynamic).value_or({})) : 0;
  return table != 0 ? table + bias : 0;
}

}  // namespace

int ModuleTarget::find_proc_info(unw_addr_space_t space, Address address, bool need_unwind_info,
                                 unw_proc_info_t& info) {
  const std::optional<size_t> index = locate(space, address);
  if (!index) return -UNW_ENOINFO;
  process::ModuleSet& modules = view().modules;
  const uint64_t bias = modules.modules()[*index].bias;
  const Result<dwarf::Fde> fde = view().tables.of_module(*index).find(address - bias);
  if (!fde) return code_of(fde.error());
  describe(*fde, bias, global_pointer_of(modules.file(*index).value_or({}), bias), current_memory(),
           info);
  if (need_unwind_info) {
    last_found_ = {*fde, bias};
    attach(info, InfoKind::module_fde, to_address(&last_found_));
  }
  return 0;
}

int ModuleTarget::find_name(unw_addr_space_t space, Address address, const NameOutput& out) {
  const std::optional<size_t> index = locate(space, address);
  if (!index) return out.fail();
  // If the file is lost, this gives the module a stand-in.
  static_cast<void>(view().modules.file(*index));
  const process::Module& module = view().modules.modules()[*index];
  const bool lasts = module.image.empty() && !module.build_id.empty();
  Symbolizer* symbolizer = lasts ? lasting_symbolizer() : nullptr;
  const Result<symbolize::Symbol> symbol =
      (symbolizer != nullptr ? *symbolizer : view().symbolizer).symbol_at(module, address);
  return symbol ? out.set(symbol->name, address - symbol->start) : out.fail();
}

int ModuleTarget::find_file_name(unw_addr_space_t space, Address address, const NameOutput& out) {
  const std::optional<size_t> index = locate(space, address);
  if (!index) return out.fail();
  const elf::Image image = view().modules.file(*index).value_or({});
  const process::Module& module = view().modules.modules()[*index];
  const Bytes bytes = image.bytes_from(module.to_file(address));
  return out.set(module.path, bytes.empty()
                                  ? address - module.range.start
                                  : static_cast<uint64_t>(bytes.data() - image.bytes().data()));
}

int ModuleTarget::find_registration_list(unw_word_t& address) {
  const Address list = view().tables.registration_list();
  if (list == 0) return -UNW_ENOINFO;
  address = list;
  return 0;
}

}  // namespace unspool::libunwind
