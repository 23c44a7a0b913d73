#include "process/local/local_modules.hpp"

#include <link.h>
#include <sys/auxv.h>

#include <algorithm>
#include <atomic>
#include <climits>

#include "base/arena.hpp"
#include "base/system.hpp"
#include "process/local/loaded_image.hpp"
#include "process/local/loader.hpp"
#include "process/local/local_memory.hpp"
#include "process/local/mapped_modules.hpp"
#include "process/maps.hpp"
#include "process/module_builder.hpp"

namespace unspool::process {
namespace {

/// Holds a description that is built once and never changes, and needs no allocation.
class ModuleSlot {
 public:
  const LocalModule* get() const {
    return state_.load(std::memory_order_acquire) == State::ready ? &module_ : nullptr;
  }

  void offer(const LocalModule& module) {
    State expected = State::empty;
    if (!state_.compare_exchange_strong(expected, State::filling)) return;
    new (&module_) LocalModule(module);
    state_.store(State::ready, std::memory_order_release);
  }

 private:
  enum class State : uint8_t { empty, filling, ready };
  std::atomic<State> state_{State::empty};
  LocalModule module_;
};

constinit ModuleSlot program_slot;
constinit ModuleSlot vdso_slot;
/// Permanent libraries by a hash of their address. One that finds its slot taken is described anew
/// each time.
constinit ModuleSlot library_slots[61];
constinit Arena arena;

std::string_view read_program_path(const LocalModule& program) {
  // When the loader is run as a command, /proc names the loader.
  const bool started_by_loader =
      sys::auxiliary_value(AT_BASE) == 0 && program.segment_address(PT_INTERP) != 0;
  const Result<std::span<char>> buffer = arena.array<char>(PATH_MAX);
  if (buffer && !started_by_loader) {
    FixedString<32> link;
    write_proc_folder(link, Module::this_process).text("exe");
    if (const auto target = sys::read_link(link.c_str(), *buffer)) {
      const std::string_view path = without_deleted_mark(*target);
      (*buffer)[path.size()] = '\0';
      return path;
    }
  }
  const auto* name = to_pointer<const char>(sys::auxiliary_value(AT_EXECFN));
  return name == nullptr ? "" : name;
}

[[gnu::noinline]] Result<LocalModule> describe_program() {
  static constinit std::atomic<const char*> path{nullptr};
  LocalModule module = describe_program_image();
  if (path.load(std::memory_order_acquire) == nullptr) {
    path.store(read_program_path(module).data(), std::memory_order_release);
  }
  module.path = path.load(std::memory_order_acquire);
  module.permanent = true;
  module.is_program = true;
  program_slot.offer(module);
  return module;
}

[[gnu::noinline]] Result<LocalModule> describe_vdso() {
  const Address header = sys::auxiliary_value(AT_SYSINFO_EHDR);
  std::optional<LocalModule> module = header == 0 ? std::nullopt : describe_loaded_image(header);
  if (!module) {
    vdso_slot.offer({});
    return no_module;
  }
  module->image = {to_pointer<const uint8_t>(header),
                   vdso_size(*module, *to_pointer<const Elf64_Ehdr>(header))};
  module->path = "linux-vdso.so.1";
  module->permanent = true;
  vdso_slot.offer(*module);
  return *module;
}

const LocalModule* holder_of(Address address, const ModuleSlot& slot) {
  const LocalModule* known = slot.get();
  return known != nullptr && known->holds(address) ? known : nullptr;
}

struct LoadedLibrary {
  Address header = 0;
  /// Null if the loader knows of none.
  const link_map* map = nullptr;
};

/// Not inlined, since the loader's whole answer would stay on a capture's stack at its deepest.
[[gnu::noinline]] LoadedLibrary ask_loader(Address address) {
  LoadedObject object;
  if (loader_find_object(address, &object) != 0) return {};
  return {align_down(object.range.start, sys::min_page_size), object.map};
}

ModuleSlot& slot_for(Address header) {
  return library_slots[header / sys::min_page_size % std::size(library_slots)];
}

[[gnu::noinline]] Result<LocalModule> find_library(Address address) {
  const auto [header, map] = ask_loader(address);
  if (map == nullptr) return no_module;
  ModuleSlot& slot = slot_for(header);
  if (const LocalModule* known = holder_of(address, slot)) return *known;

  // dlclose unmaps a library before the loader forgets it, and a signal may land in between.
  const bool permanent = is_permanent(map);
  if (!permanent && !is_readable(header)) return no_module;
  std::optional<LocalModule> module = describe_loaded_image(header);
  // For an object with gaps the loader gives the bounds of one segment, or claims the gaps too.
  if (!module || module->bias != map->l_addr || !module->holds(address))
    return find_mapped_module(address);
  module->path = map->l_name;
  module->permanent = permanent;
  if (module->permanent) slot.offer(*module);
  return *module;
}

/// Also serves while another thread, or the interrupted one, is filling a slot.
[[gnu::noinline]] bool is_in(Address address, Result<LocalModule> (*describe)()) {
  const Result<LocalModule> module = describe();
  return module && module->holds(address);
}

/// Without the loader's help. Reads no library that could be closed meanwhile.
[[gnu::noinline]] bool is_in_permanent_library(Address address) {
  const Address bias = nearest_permanent_bias(address);
  if (bias == 0 || !is_readable(bias)) return false;
  const std::optional<LocalModule> module = describe_loaded_image(bias);
  return module && module->bias == bias && module->holds(address);
}

}  // namespace

Result<LocalModule> find_local_module(Address address) {
  if (const LocalModule* program = holder_of(address, program_slot)) return *program;
  if (const LocalModule* vdso = holder_of(address, vdso_slot)) return *vdso;
  if (program_slot.get() == nullptr && is_in(address, describe_program)) return describe_program();
  if (vdso_slot.get() == nullptr && is_in(address, describe_vdso)) return describe_vdso();
  return loader_can_find_objects() ? find_library(address) : find_mapped_module(address);
}

bool is_module_code(Address address) {
  const Result<LocalModule> module = find_local_module(address);
  return module && std::ranges::any_of(module->segments, [&](const Elf64_Phdr& segment) {
           return segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0 &&
                  module->to_file(address) - segment.p_vaddr < segment.p_memsz;
         });
}

bool may_be_unloaded(Address address) {
  const auto holds = [&](const ModuleSlot& slot, Result<LocalModule> (*describe)()) {
    return slot.get() != nullptr ? holder_of(address, slot) != nullptr : is_in(address, describe);
  };
  if (holds(program_slot, describe_program) || holds(vdso_slot, describe_vdso)) return false;
  if (!loader_can_find_objects()) return is_glibc() && !is_in_permanent_library(address);
  const auto [header, map] = ask_loader(address);
  return map == nullptr || (holder_of(address, slot_for(header)) == nullptr && !is_permanent(map));
}

Status for_each_local_module(FunctionRef<void(const LocalModule&)> visit) {
  // A module's code may go on after that of others, which lie in its gaps.
  AddressRange last;
  AddressRange outermost;
  return for_each_mapping(Module::this_process, [&](const Mapping& mapping) {
    if (!mapping.executable) return true;
    const Result<LocalModule> module = find_local_module(mapping.range.start);
    if (!module || module->range == last || module->range == outermost) return true;
    last = module->range;
    if (last.end > outermost.end) outermost = last;
    visit(*module);
    return true;
  });
}

}  // namespace unspool::process
