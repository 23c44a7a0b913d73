#include "process/live/live_modules.hpp"

#include <algorithm>

#include "process/file_mapping.hpp"
#include "process/image_in_memory.hpp"
#include "process/maps.hpp"

namespace unspool::process {

Status list_live_modules(LiveMemory& memory, ModuleSet& modules, PageVector<AddressRange>* code) {
  PageVector<AddressRange> own_code;
  if (code == nullptr) code = &own_code;
  ScopedArena paths;
  PageVector<FileMapping> mappings;
  Address vdso = 0;
  bool has_memory = true;
  UNSPOOL_CHECK(for_each_mapping(memory.thread(), [&](const Mapping& mapping) {
    if (mapping.executable && !code->push_back(mapping.range)) return has_memory = false;
    if (mapping.path == "[vdso]") vdso = mapping.range.start;
    if (mapping.inode == 0) return true;
    const Result<std::string_view> path = paths.copy(mapping.path);
    has_memory =
        path && mappings.push_back({mapping.range, mapping.offset, *path, mapping.deleted});
    return has_memory;
  }));
  if (!has_memory) return out_of_memory;

  const auto is_code = [&](Address address) { return covers(code->span(), address); };
  UNSPOOL_CHECK(add_mapped_modules(mappings.span(), memory.thread(), is_code, modules));
  const Result<Module> module = copy_vdso(memory, vdso, modules.arena());
  return module ? modules.add(*module) : Status();
}

bool covers(std::span<const AddressRange> ranges, Address address) {
  const auto found = std::ranges::upper_bound(ranges, address, {}, &AddressRange::end);
  return found != ranges.end() && found->contains(address);
}

}  // namespace unspool::process
