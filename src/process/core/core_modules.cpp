#include "process/core/core_modules.hpp"

#include <algorithm>
#include <climits>

#include "base/text.hpp"
#include "process/image_in_memory.hpp"
#include "process/link_map.hpp"
#include "process/module_file.hpp"
#include "process/module_identity.hpp"

namespace unspool::process {
namespace {

class CoreModules {
 public:
  explicit CoreModules(CoreProcess& core)
      : core_(core), notes_(core.notes()), memory_(core.dumped()), modules_(core.modules()) {}

  Status list(const char* program) {
    if (const auto vdso = copy_vdso(memory_, notes_.auxiliary(AT_SYSINFO_EHDR), modules_.arena())) {
      UNSPOOL_CHECK(modules_.add(*vdso));
    }
    if (program != nullptr) {
      const Result<ModuleFile> file = open_module_file({.path = program}, modules_.arena());
      if (!file) {
        return Error{file.error().kind, "the program given cannot be read as an ELF file",
                     file.error().code};
      }
      UNSPOOL_CHECK(add_program(program, file->image));
    }
    if (!notes_.mappings.empty()) {
      UNSPOOL_CHECK(add_moved_code());
      // gcore leaves out the segments whose contents it does not dump.
      const auto may_be_code = [&](Address address) {
        const elf::Segment* segment = memory_.segment_at(address);
        return segment == nullptr || (segment->flags & PF_X) != 0;
      };
      return add_mapped_modules(notes_.mappings.span(), Module::no_process, may_be_code, modules_);
    }
    if (program == nullptr) {
      char buffer[PATH_MAX];
      const std::string_view path = program_path(buffer);
      UNSPOOL_CHECK(add_program(path, open_emulated(path)));
    }
    return follow_link_map();
  }

 private:
  Status add_moved_code() {
    const std::span<const FileMapping> mappings = notes_.mappings.span();
    const Address vdso = notes_.auxiliary(AT_SYSINFO_EHDR);
    const auto is_suspect = [&](const elf::Segment& segment) {
      return segment.holds_code() && may_be_moved_code(segment.address, vdso, mappings);
    };
    if (std::ranges::none_of(memory_.segments(), is_suspect)) return {};
    char buffer[PATH_MAX];
    const ProgramPlace program{notes_.auxiliary(AT_PHDR), program_path(buffer)};
    return add_moved_modules(program, mappings, Module::no_process, modules_);
  }

  std::string_view program_path(std::span<char> buffer) {
    std::string_view arguments = notes_.arguments;
    const std::string_view path = core_.memory().read_text(notes_.auxiliary(AT_EXECFN), buffer);
    return path.empty() ? take_until(arguments, ' ') : path;
  }

  /// Cores with no list of files come from qemu, which looks under its -L folder and then outside.
  Result<elf::Image> open_emulated(std::string_view path) {
    const std::string_view sysroot = modules_.sources().sysroot;
    Result<ModuleFile> file = open_module_file({.path = path}, modules_.arena(), sysroot);
    if (!file && !sysroot.empty()) file = open_module_file({.path = path}, modules_.arena());
    UNSPOOL_CHECK(file);
    return file->image;
  }

  Status add_program(std::string_view path, const Result<elf::Image>& file) {
    const Address entry = notes_.auxiliary(AT_ENTRY);
    const Address table = notes_.auxiliary(AT_PHDR);
    const Address header = align_down(table, sys::min_page_size);
    const HeaderPage page(memory_, header);
    const Result<elf::Image> dumped = page.parse();
    if (!dumped && !file) return {};

    const elf::Image& headers = dumped ? *dumped : *file;
    const uint64_t bias = entry - headers.entry();
    const bool fits = dumped || (headers.segment_count() == notes_.auxiliary(AT_PHNUM) &&
                                 bias % sys::min_page_size == 0);
    if (const auto dynamic = headers.find_segment(PT_DYNAMIC); dynamic && fits) {
      dynamic_ = {bias + dynamic->address, bias + dynamic->address + dynamic->memory_size};
    }
    return add(path,
               module_in_memory(headers, fits ? bias : bias_from_header(headers, header), memory_),
               file, fits);
  }

  Status add_library(std::string_view path, const LinkMapEntry& entry) {
    const Result<elf::Image> file = open_emulated(path);
    const HeaderPage page(memory_, entry.bias);
    if (const Result<elf::Image> dumped = page.parse()) {
      return add(path, module_in_memory(*dumped, entry.bias, memory_), file, true);
    }
    const std::optional<elf::Segment> dynamic =
        file ? file->find_segment(PT_DYNAMIC) : std::nullopt;
    if (dynamic && entry.bias + dynamic->address == entry.dynamic) {
      return add(path, module_in_memory(*file, entry.bias, memory_), file, true);
    }
    // Linkers put the dynamic section after the code.
    return add(path, {.range = {entry.bias, entry.dynamic}, .bias = entry.bias}, file, false);
  }

  Status add(std::string_view path, Module module, const Result<elf::Image>& file, bool fits) {
    module.path = path;
    if (!file) return modules_.add(module, file.error());
    if (!fits || !is_file_of(module, *file, &memory_) ||
        file->machine() != core_.architecture().elf_machine) {
      return modules_.add(module, other_build);
    }
    module.image = file->bytes();
    return modules_.add(module);
  }

  Status follow_link_map() {
    return for_each_link_map_entry(memory_, dynamic_, [&](const LinkMapEntry& entry) -> Status {
      // The program and the vDSO are known by now, and so is an entry that a loop leads back to.
      if (modules_.index_at(entry.dynamic - 1)) return {};
      char buffer[PATH_MAX];
      const std::string_view path = core_.memory().read_text(entry.name, buffer);
      return path.empty() ? Status() : add_library(path, entry);
    });
  }

  CoreProcess& core_;
  const CoreNotes& notes_;
  CoreMemory& memory_;
  ModuleSet& modules_;
  /// The program's dynamic section.
  AddressRange dynamic_;
};

}  // namespace

Status list_core_modules(CoreProcess& core, const char* program) {
  return CoreModules(core).list(program);
}

}  // namespace unspool::process
