// libunwind-coredump.so.0

#include "base/mapped_file.hpp"
#include "compat/libunwind/companions/module_target.hpp"
#include "compat/libunwind/register_numbers.hpp"
#include "process/core/core_process.hpp"

using namespace unspool;
using namespace unspool::libunwind;

struct UCD_info final : ModuleTarget {
 public:
  static UCD_info& of(void* arg) { return static_cast<UCD_info&>(ModuleTarget::of(arg)); }

  bool open(const char* path) {
    if (!core_.open(path) || core_.architecture().elf_machine != arch::host.elf_machine)
      return false;
    view_.emplace(core_);
    if (Result<MappedFile> file = MappedFile::open(path)) file_ = std::move(*file);
    return true;
  }

  const PageVector<process::CoreThread>& threads() const { return core_.notes().threads; }
  const process::CoreThread& thread() const { return threads()[selected_]; }

  void select(int index) {
    if (index >= 0 && static_cast<size_t>(index) < threads().size()) selected_ = index;
  }

  /// The address of one of the core's segments; 0 if there is none, or the core is compressed.
  Address segment_address(int index) const {
    return elf::Image::parse(file_.bytes())
        .value_or({})
        .segment(static_cast<size_t>(index))
        .address;
  }

  int use_file(Address address, const char* path) {
    const std::optional<size_t> index = core_.modules().index_at(address);
    if (!index || !core_.modules().use_file(*index, path)) return -1;
    view_.emplace(core_);
    return 0;
  }

  process::Memory& start_walk() override { return core_.memory(); }
  uint64_t code_mask() override { return core_.code_mask(); }
  process::Memory& current_memory() override { return core_.memory(); }

 private:
  std::optional<size_t> locate(unw_addr_space_t /*space*/, Address address) override {
    return core_.modules().index_at(address);
  }

  ModuleView& view() override { return *view_; }

  process::CoreProcess core_;
  /// Only its program headers are ever touched.
  MappedFile file_;
  std::optional<ModuleView> view_;
  size_t selected_ = 0;
};

namespace {

constexpr OldAccessors accessors{
    _UCD_find_proc_info, _UCD_put_unwind_info, _UCD_get_dyn_info_list_addr,
    _UCD_access_mem,     _UCD_access_reg,      _UCD_access_fpreg,
    _UCD_resume,         _UCD_get_proc_name,
};

}  // namespace

// A program built for 1.6 may hold a copy of these 64 bytes, and the loader warns if ours are more.
[[gnu::visibility("default")]] constinit OldAccessors core_accessors asm("_UCD_accessors") =
    accessors;

UCD_info* _UCD_create(const char* path) {
  shared().built_in_accessors[static_cast<size_t>(BuiltIn::coredump)] = &accessors;
  auto* core = create_in_pages<UCD_info>();
  if (core == nullptr || core->open(path)) return core;
  destroy_in_pages(core);
  return nullptr;
}

void _UCD_destroy(UCD_info* core) { destroy_in_pages(core); }

int _UCD_get_num_threads(UCD_info* core) { return static_cast<int>(core->threads().size()); }
void _UCD_select_thread(UCD_info* core, int index) { core->select(index); }
pid_t _UCD_get_pid(UCD_info* core) { return core->thread().id; }
int _UCD_get_cursig(UCD_info* core) { return core->thread().signal; }

int _UCD_add_backing_file_at_segment(UCD_info* core, int index, const char* path) {
  return core->use_file(core->segment_address(index), path);
}

int _UCD_add_backing_file_at_vaddr(UCD_info* core, unsigned long address, const char* path) {
  return core->use_file(address, path);
}

int _UCD_find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t* info,
                        int need_unwind_info, void* arg) {
  return UCD_info::of(arg).find_proc_info(space, ip, need_unwind_info != 0, *info);
}

void _UCD_put_unwind_info(unw_addr_space_t /*space*/, unw_proc_info_t* info, void* /*arg*/) {
  info->unwind_info = nullptr;
}

int _UCD_get_dyn_info_list_addr(unw_addr_space_t space, unw_word_t* address, void* arg) {
  if (list_is_asked_without_handle(space, accessors)) return -UNW_ENOINFO;
  return UCD_info::of(arg).find_registration_list(*address);
}

int _UCD_access_mem(unw_addr_space_t /*space*/, unw_word_t address, unw_word_t* value, int write,
                    void* arg) {
  return write == 0 && UCD_info::of(arg).current_memory().read_word(address, *value) ? 0
                                                                                     : -UNW_EINVAL;
}

int _UCD_access_reg(unw_addr_space_t /*space*/, unw_regnum_t reg, unw_word_t* value, int write,
                    void* arg) {
  if (write != 0) return -UNW_EINVAL;
  const arch::Registers& registers = UCD_info::of(arg).thread().registers;
  const bool is_known_length = is_vector_length(reg) && registers[arch::vector_granules] != 0;
  if (!is_general(reg) && !is_known_length) return -UNW_EBADREG;
  *value = registers[is_known_length ? arch::vector_granules : reg];
  return 0;
}

// As in the original, a core's vector registers are not read, and it cannot be made to run.

int _UCD_access_fpreg(unw_addr_space_t /*space*/, unw_regnum_t /*reg*/, unw_fpreg_t* /*value*/,
                      int /*write*/, void* /*arg*/) {
  return -UNW_EINVAL;
}

int _UCD_resume(unw_addr_space_t /*space*/, unw_cursor_t* /*cursor*/, void* /*arg*/) {
  return -UNW_EINVAL;
}

int _UCD_get_proc_name(unw_addr_space_t space, unw_word_t ip, char* buffer, size_t size,
                       unw_word_t* offset, void* arg) {
  return UCD_info::of(arg).find_name(space, ip, {buffer, size, offset});
}

int _UCD_get_elf_filename(unw_addr_space_t space, unw_word_t ip, char* buffer, size_t size,
                          unw_word_t* offset, void* arg) {
  return UCD_info::of(arg).find_file_name(space, ip, {buffer, size, offset});
}
