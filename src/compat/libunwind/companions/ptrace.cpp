// libunwind-ptrace.so.0

#include <sys/ptrace.h>
#include <sys/uio.h>

#include "arch/aarch64/vector_length.hpp"
#include "compat/libunwind/companions/module_target.hpp"
#include "compat/libunwind/register_numbers.hpp"
#include "process/live/live_process.hpp"
#include "process/module_identity.hpp"

using namespace unspool;
using namespace unspool::libunwind;

namespace {

/// What is known of the modules as they were listed at one time.
struct Listing {
  explicit Listing(process::LiveProcess& process) : view(process) {
    // A process that has gone simply has no modules.
    static_cast<void>(process.list_modules(process.proc_id()));
    confirmed = view.modules.arena().array<uint64_t>(view.modules.modules().size()).value_or({});
  }

  ModuleView view;
  /// The generation of the address space in which this was listed, and each module last seen.
  uint64_t generation = 0;
  std::span<uint64_t> confirmed;
};

/// AArch64's `user_fpsimd_state`.
struct VectorRegisters {
  unw_fpreg_t vectors[vector_count];
  uint32_t status[4];
};

class TracedThread final : public ModuleTarget {
 public:
  explicit TracedThread(pid_t thread) : process_(thread) {}

  static TracedThread& of(void* arg) { return static_cast<TracedThread&>(ModuleTarget::of(arg)); }

  process::Memory& start_walk() override { return current_memory(); }

  uint64_t code_mask() override {
    constexpr int pointer_authentication_masks = 0x406;
    struct {
      uint64_t data;
      uint64_t code;
    } masks{};
    const bool known =
        is_aarch64 && register_set(PTRACE_GETREGSET, pointer_authentication_masks, masks);
    return known ? ~masks.code : arch::host.default_code_mask;
  }

  int access_memory(Address address, unw_word_t& value, bool write) {
    if (write) process_.forget_memory();
    const long answer = write ? request(PTRACE_POKEDATA, address, value)
                              : request(PTRACE_PEEKDATA, address, to_address(&value));
    return answer < 0 ? -UNW_EINVAL : 0;
  }

  int access_register(int reg, unw_word_t& value, bool write) {
    if (is_vector_length(reg) && !write) {
      value = arch::aarch64::vector_granules_of_tracee(process_.proc_id());
      return value != 0 ? 0 : -UNW_EBADREG;
    }
    if (is_status(reg) && reg != pstate_register) {
      VectorRegisters set{};
      auto narrow = static_cast<uint32_t>(value);
      const int code = access(NT_PRFPREG, set, set.status[reg - fpsr_register], narrow, write);
      value = narrow;
      return code;
    }
    if (!is_general(reg) && !is_status(reg)) return -UNW_EBADREG;
    std::array<uint64_t, arch::host.status_size / sizeof(uint64_t)> set{};
    return access(NT_PRSTATUS, set,
                  is_general(reg) ? set[arch::host.status_indexes[reg]] : set.back(), value, write);
  }

  int access_vector(int reg, unw_fpreg_t& value, bool write) {
    if (!is_vector(reg)) return -UNW_EBADREG;
    VectorRegisters set{};
    return access(NT_PRFPREG, set, set.vectors[reg - first_vector], value, write);
  }

  int resume() { return request(PTRACE_CONT, 0, 0) < 0 ? -UNW_EINVAL : 0; }

 private:
  long request(int kind, uint64_t address, uint64_t data) const {
    return sys::call(SYS_ptrace, kind, process_.proc_id(), address, data);
  }

  /// Fails for a 32-bit process, whose sets are shorter.
  template <class Set>
  bool register_set(int kind, uint64_t type, Set& set) const {
    iovec bytes{&set, sizeof set};
    return request(kind, type, to_address(&bytes)) == 0 && bytes.iov_len == sizeof set;
  }

  /// `field` is part of `set`.
  template <class Set, class Value>
  int access(uint64_t type, Set& set, Value& field, Value& value, bool write) const {
    if (!register_set(PTRACE_GETREGSET, type, set)) return -UNW_EBADREG;
    std::memcpy(write ? &field : &value, write ? &value : &field, sizeof value);
    return !write || register_set(PTRACE_SETREGSET, type, set) ? 0 : -UNW_EBADREG;
  }

  process::Memory& current_memory() override {
    process_.forget_memory();
    return process_.memory();
  }

  ModuleView& view() override {
    if (!listing_) list_modules();
    return listing_->view;
  }

  void list_modules() { listing_.emplace(process_); }

  // strace flushes after each mmap, and reading the list of mappings costs as much as a hundred
  // walks. A flush therefore only makes us look whether the modules that we meet are still there.
  std::optional<size_t> locate(unw_addr_space_t space, Address address) override {
    const uint64_t generation = space != nullptr && space->caches() ? space->generation.load() : 0;
    if (listing_) {
      const std::optional<size_t> index = process_.modules().index_at(address);
      if (index && *index < listing_->confirmed.size()) {
        uint64_t& confirmed = listing_->confirmed[*index];
        if (generation != 0 && confirmed == generation) return index;
        if (process::is_still_loaded(process_.modules().modules()[*index], process_.memory())) {
          confirmed = generation;
          return index;
        }
      } else if (generation != 0 && listing_->generation == generation &&
                 process_.had_code_at(address)) {
        return std::nullopt;
      }
    }
    list_modules();
    listing_->generation = generation;
    return process_.modules().index_at(address);
  }

  process::LiveProcess process_;
  std::optional<Listing> listing_;
};

constexpr OldAccessors accessors{
    _UPT_find_proc_info, _UPT_put_unwind_info, _UPT_get_dyn_info_list_addr,
    _UPT_access_mem,     _UPT_access_reg,      _UPT_access_fpreg,
    _UPT_resume,         _UPT_get_proc_name,
};

}  // namespace

// strace holds a copy of these 64 bytes, and the loader warns if ours are more.
[[gnu::visibility("default")]] constinit OldAccessors ptrace_accessors asm("_UPT_accessors") =
    accessors;

void* _UPT_create(pid_t thread) {
  shared().built_in_accessors[static_cast<size_t>(BuiltIn::ptrace)] = &accessors;
  return static_cast<BuiltInTarget*>(create_in_pages<TracedThread>(thread));
}

void _UPT_destroy(void* arg) {
  if (arg != nullptr) destroy_in_pages(&TracedThread::of(arg));
}

int _UPT_find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t* info,
                        int need_unwind_info, void* arg) {
  return ModuleTarget::of(arg).find_proc_info(space, ip, need_unwind_info != 0, *info);
}

void _UPT_put_unwind_info(unw_addr_space_t /*space*/, unw_proc_info_t* info, void* /*arg*/) {
  info->unwind_info = nullptr;
}

int _UPT_get_dyn_info_list_addr(unw_addr_space_t space, unw_word_t* address, void* arg) {
  if (list_is_asked_without_handle(space, accessors)) return -UNW_ENOINFO;
  return ModuleTarget::of(arg).find_registration_list(*address);
}

int _UPT_access_mem(unw_addr_space_t /*space*/, unw_word_t address, unw_word_t* value, int write,
                    void* arg) {
  return TracedThread::of(arg).access_memory(address, *value, write != 0);
}

int _UPT_access_reg(unw_addr_space_t /*space*/, unw_regnum_t reg, unw_word_t* value, int write,
                    void* arg) {
  return TracedThread::of(arg).access_register(reg, *value, write != 0);
}

int _UPT_access_fpreg(unw_addr_space_t /*space*/, unw_regnum_t reg, unw_fpreg_t* value, int write,
                      void* arg) {
  return TracedThread::of(arg).access_vector(reg, *value, write != 0);
}

int _UPT_resume(unw_addr_space_t /*space*/, unw_cursor_t* /*cursor*/, void* arg) {
  return TracedThread::of(arg).resume();
}

int _UPT_get_proc_name(unw_addr_space_t space, unw_word_t ip, char* buffer, size_t size,
                       unw_word_t* offset, void* arg) {
  return ModuleTarget::of(arg).find_name(space, ip, {buffer, size, offset});
}

int _UPT_get_elf_filename(unw_addr_space_t space, unw_word_t ip, char* buffer, size_t size,
                          unw_word_t* offset, void* arg) {
  return ModuleTarget::of(arg).find_file_name(space, ip, {buffer, size, offset});
}

unw_word_t _UPT_ptrauth_insn_mask(unw_addr_space_t /*space*/, void* arg) {
  return ~TracedThread::of(arg).code_mask();
}
