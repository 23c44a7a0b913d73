#include "process/local/mapped_modules.hpp"

#include "base/atomic_list.hpp"
#include "process/local/loaded_image.hpp"
#include "process/local/loader.hpp"
#include "process/local/local_memory.hpp"
#include "process/module_identity.hpp"

namespace unspool::process {
namespace {

constinit Arena arena;
constinit AtomicList<LocalModule> seen;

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

  UNSPOOL_CHECK(find_mapped_header(address, [&](Address header, const Mapping& mapping) {
    if (!is_readable(header)) return false;
    std::optional<LocalModule> module = describe_loaded_image(header);
    if (module && module->range.contains(address) &&
        std::ranges::any_of(module->segments, [&](const Elf64_Phdr& segment) {
          return accounts_for(elf::Segment::from(segment), module->bias, mapping);
        })) {
      found = remember(*module, mapping.path);
    }
    return found != nullptr;
  }));
  if (found == nullptr) return no_module;
  return *found;
}

const LocalModule* recall_mapped_module(Address address, Memory& memory) {
  return seen.find([&](const LocalModule& module) {
    return !module.permanent && module.range.contains(address) && is_still_loaded(module, memory);
  });
}

}  // namespace unspool::process
