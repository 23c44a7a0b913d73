#include "compat/libunwind/local.hpp"

#include <link.h>

#include "compat/libunwind/cursor.hpp"
#include "compat/libunwind/proc_info.hpp"
#include "compat/libunwind/registered.hpp"
#include "process/local/loaded_image.hpp"
#include "symbolize/this_process.hpp"
#include "unwind/jit/code_registry.hpp"

namespace unspool::libunwind::local {
namespace {

using process::LocalModule;
using unwind::CodeRegistry;
using unwind::Registration;

constinit std::atomic<unw_iterate_phdr_func_t> iterate_modules{nullptr};

/// Asks the program's own loader, if it has told us of one.
Result<LocalModule> find_foreign_module(Address address) {
  const unw_iterate_phdr_func_t iterate = iterate_modules.load(std::memory_order_acquire);
  if (iterate == nullptr) return process::no_module;
  struct Search {
    Address address;
    Result<LocalModule> found;
  } search{address, process::no_module};
  iterate(
      [](dl_phdr_info* listed, size_t, void* data) {
        auto& [wanted, found] = *static_cast<Search*>(data);
        LocalModule module;
        module.bias = listed->dlpi_addr;
        module.segments = {listed->dlpi_phdr, listed->dlpi_phnum};
        if (module.segment_at(wanted).empty()) return 0;
        process::describe_loaded_segments(module.segments, module.bias, module);
        module.path = listed->dlpi_name != nullptr ? listed->dlpi_name : "";
        // Such a loader may have read its file into memory, where /proc does not show it.
        module.process = process::Module::no_process;
        found = module;
        return 1;
      },
      &search);
  return search.found;
}

class ForeignTables final : public unwind::UnwindTables {
 public:
  Status find_row(Address address, unwind::FoundRow& found) override {
    UNSPOOL_TRY(module, find_foreign_module(address));
    UNSPOOL_TRY(fde, unwind::find_local_fde(module, address));
    return found.assign(fde, address);
  }
};

constinit ForeignTables foreign_tables;

Result<LocalModule> find_module(Address address) {
  const Result<LocalModule> module = process::find_local_module(address);
  return module ? module : find_foreign_module(address);
}

Address global_pointer_of(const LocalModule& module) {
  const Address dynamic = module.segment_address(PT_DYNAMIC);
  const Bytes segment = module.segment_at(dynamic);
  if (dynamic == 0 || segment.empty()) return 0;
  const Address table = find_global_pointer(segment.subspan(dynamic - to_address(segment.data())));
  // glibc relocates the entry in place, and musl does not.
  return table == 0 || !module.segment_at(table).empty() ? table : table + module.bias;
}

Status describe_code(Address address, unw_proc_info_t& info) {
  process::LocalMemory memory;
  const Status registered =
      CodeRegistry::find_local(memory, address, [&](const Registration& registration) {
        unwind::LocalRecords records(memory);
        return describe_registered(registration, records, address, info);
      });
  if (!unwind::is_not_found(registered)) return registered;
  UNSPOOL_TRY(module, find_module(address));
  UNSPOOL_TRY(fde, unwind::find_local_fde(module, address));
  describe(fde, 0, global_pointer_of(module), memory, info);
  return {};
}

template <auto find_symbol>
int name_code(Address ip, const NameOutput& out) {
  int code = 0;
  process::LocalMemory memory;
  if (CodeRegistry::find_local(memory, ip, [&](const Registration& registration) {
        return name_registered(registration, memory, ip, out, code);
      })) {
    return code;
  }
  find_symbol(ip, [&](const auto&, const symbolize::Symbol& symbol) {
    code = symbol.name.empty() ? out.fail() : out.set(symbol.name, ip - symbol.start);
  });
  return code;
}

int transfer(Address place, void* value, size_t size, int write) {
  process::LocalMemory memory;
  if (write == 0) {
    return memory.read(place, {static_cast<uint8_t*>(value), size}) ? 0 : -UNW_EINVAL;
  }
  if (!memory.reach(place, size)) return -UNW_EINVAL;
  std::memcpy(to_pointer(place), value, size);
  return 0;
}

}  // namespace

int find_proc_info(unw_addr_space_t /*space*/, unw_word_t ip, unw_proc_info_t* info,
                   int need_unwind_info, void* /*arg*/) {
  const Status status = describe_code(ip, *info);
  if (status && need_unwind_info != 0) attach(*info, InfoKind::local_code, info->start_ip);
  return code_of(status);
}

void put_unwind_info(unw_addr_space_t /*space*/, unw_proc_info_t* info, void* /*arg*/) {
  info->unwind_info = nullptr;
}

int get_dyn_info_list_addr(unw_addr_space_t /*space*/, unw_word_t* address, void* /*arg*/) {
  *address = _U_dyn_info_list_addr();
  return 0;
}

int access_mem(unw_addr_space_t /*space*/, unw_word_t address, unw_word_t* value, int write,
               void* /*arg*/) {
  return transfer(address, value, sizeof *value, write);
}

int access_reg(unw_addr_space_t /*space*/, unw_regnum_t reg, unw_word_t* value, int write,
               void* arg) {
  if (is_general(reg)) {
    return transfer(to_address(arg) + arch::host.context_offsets[reg], value, sizeof *value, write);
  }
  if (!is_status(reg)) return -UNW_EBADREG;
  if (write == 0) *value = 0;
  const size_t size = reg == pstate_register ? sizeof(uint64_t) : sizeof(uint32_t);
  return transfer(to_address(arg) + context_offset_of(reg), value, size, write);
}

int access_fpreg(unw_addr_space_t /*space*/, unw_regnum_t reg, unw_fpreg_t* value, int write,
                 void* arg) {
  if (!is_vector(reg)) return -UNW_EBADREG;
  return transfer(to_address(arg) + context_offset_of(reg), value, sizeof *value, write);
}

int resume(unw_addr_space_t /*space*/, unw_cursor_t* cursor, void* /*arg*/) {
  return resume_here(cursor_of(cursor));
}

int get_proc_name(unw_addr_space_t /*space*/, unw_word_t ip, char* buffer, size_t size,
                  unw_word_t* offset, void* /*arg*/) {
  return name_code<symbolize::this_process::symbol_at>(ip, {buffer, size, offset});
}

int name_frame(Address address, const NameOutput& out) {
  return name_code<symbolize::this_process::symbol_of_frame>(address, out);
}

int get_elf_filename(unw_addr_space_t /*space*/, unw_word_t ip, char* buffer, size_t size,
                     unw_word_t* offset, void* /*arg*/) {
  const NameOutput out{buffer, size, offset};
  const Result<LocalModule> module = find_module(ip);
  if (!module) return out.fail();
  for (const Elf64_Phdr& segment : module->segments) {
    const uint64_t distance = module->to_file(ip) - segment.p_vaddr;
    if (segment.p_type == PT_LOAD && distance < segment.p_memsz) {
      return out.set(module->path, segment.p_offset + distance);
    }
  }
  return out.fail();
}

}  // namespace unspool::libunwind::local

void unw_set_iterate_phdr_function(unw_addr_space_t space, unw_iterate_phdr_func_t function) {
  using namespace unspool::libunwind;
  if (!space->is_local) return;
  local::iterate_modules.store(function, std::memory_order_release);
  unspool::unwind::set_fallback_tables(&local::foreign_tables);
}
