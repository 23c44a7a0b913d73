#include "process/local/mapped_modules.hpp"

#include <algorithm>
#include <utility>

#include "base/atomic_list.hpp"
#include "process/local/loaded_image.hpp"
#include "process/local/loader.hpp"
#include "process/local/local_memory.hpp"
#include "process/maps.hpp"
#include "process/module_identity.hpp"

namespace unspool::process {
namespace {

constinit Arena arena;
constinit AtomicList<LocalModule> seen;

/// Whether the module has at `address` the part of its file that the mapping has there.
bool accounts_for(const LocalModule& module, const Mapping& mapping, Address address) {
  const uint64_t shift = mapping.range.start - mapping.offset;
  return module.range.contains(address) &&
         std::ranges::any_of(module.segments, [&](const Elf64_Phdr& segment) {
           return segment.p_type == PT_LOAD &&
                  module.bias + segment.p_vaddr - segment.p_offset == shift;
         });
}

const LocalModule* remember(LocalModule& module, std::string_view path) {
  module.path = path;
  module.permanent = is_permanent(module.segment_address(PT_DYNAMIC));
  const LocalModule* known =
      seen.find([&](const LocalModule& other) { return is_same_module(module, other); });
  if (known != nullptr) return known;
  const Result<std::string_view> copy = arena.copy(path);
  if (!copy) return nullptr;
  module.path = *copy;
  return seen.add(arena, module);
}

}  // namespace

Result<LocalModule> find_mapped_module(Address address) {
  const LocalModule* found = seen.find([address](const LocalModule& module) {
    if (!module.range.contains(address)) return false;
    LocalMemory memory;
    // `holds` reads the module's headers, which are unloaded with it.
    return is_still_loaded(module, memory) && module.holds(address);
  });
  if (found != nullptr) return *found;

  // The header is in one of the adjoining mappings of the same file's start, of which the program
  // may have made some itself. No other is read: a data file may be shorter than its mapping.
  uint64_t inode = 0;
  Address starts[8]{};
  size_t start_count = 0;
  UNSPOOL_CHECK(for_each_mapping(Module::this_process, [&](const Mapping& mapping) {
    if (mapping.inode != 0 && std::exchange(inode, mapping.inode) != mapping.inode) start_count = 0;
    if (mapping.inode != 0 && mapping.offset == 0)
      starts[start_count++ % std::size(starts)] = mapping.range.start;
    if (mapping.range.end <= address) return true;
    if (!mapping.range.contains(address) || mapping.inode == 0) return false;
    for (const Address header : std::span(starts, std::min(start_count, std::size(starts)))) {
      if (found != nullptr || !is_readable(header)) continue;
      std::optional<LocalModule> module = describe_loaded_image(header);
      if (module && accounts_for(*module, mapping, address))
        found = remember(*module, mapping.path);
    }
    return false;
  }));
  if (found == nullptr) return no_module;
  return *found;
}

}  // namespace unspool::process
