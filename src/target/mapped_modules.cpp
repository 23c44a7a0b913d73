#include "target/mapped_modules.hpp"

#include "base/atomic_list.hpp"
#include "target/loaded_image.hpp"
#include "target/loader.hpp"
#include "target/local_memory.hpp"
#include "target/maps.hpp"

namespace unspool::target {
namespace {

constinit Arena arena;
constinit AtomicList<LocalModule> seen;

bool is_same_image(const LocalModule& one, const LocalModule& other) {
  return one.range == other.range && one.build_id == other.build_id;
}

bool is_still_loaded(const LocalModule& module) {
  if (module.permanent) return true;
  if (module.build_id.empty()) return false;
  uint8_t buffer[elf::BuildId::max_size];
  const std::span id(buffer, module.build_id.bytes().size());
  return LocalMemory().read(module.build_id_address, id) && elf::BuildId(id) == module.build_id;
}

const LocalModule* remember(LocalModule module, std::string_view path) {
  const LocalModule* known = seen.find(
      [&](const LocalModule& other) { return is_same_image(module, other) && other.path == path; });
  if (known != nullptr) return known;
  const Result<std::string_view> copy = arena.copy(path);
  if (!copy) return nullptr;
  module.path = *copy;
  module.permanent = is_permanent(module.segment_address(PT_DYNAMIC));
  return seen.add(arena, module);
}

}  // namespace

Result<LocalModule> find_mapped_module(Address address) {
  const LocalModule* found = seen.find([address](const LocalModule& module) {
    return module.range.contains(address) && is_still_loaded(module);
  });
  if (found != nullptr) return *found;

  // The header is in the first of the adjoining mappings of the same file. No other is read:
  // a data file may be shorter than its mapping.
  Mapping first;
  UNSPOOL_CHECK(for_each_mapping(Module::this_process, [&](const Mapping& mapping) {
    if (mapping.inode != first.inode && mapping.inode != 0) first = mapping;
    if (mapping.range.end <= address) return true;
    if (!mapping.range.contains(address) || mapping.inode == 0 || first.offset != 0 ||
        !is_readable(first.range.start)) {
      return false;
    }
    const std::optional<LocalModule> module = describe_loaded_image(first.range.start);
    if (module && module->range.contains(address)) found = remember(*module, mapping.path);
    return false;
  }));
  if (found == nullptr) return no_module;
  return *found;
}

}  // namespace unspool::target
