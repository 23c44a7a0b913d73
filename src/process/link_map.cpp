#include "process/link_map.hpp"

#include <algorithm>
#include <climits>

#include "base/writer.hpp"
#include "process/image_in_memory.hpp"

namespace unspool::process {
namespace {

/// DT_DEBUG leads to `struct r_debug`, whose second word is the first entry.
Address find_link_map(Memory& memory, AddressRange dynamic) {
  constexpr uint64_t max_dynamic_size = uint64_t{1} << 20;
  const uint64_t size = std::min(dynamic.size(), max_dynamic_size);
  for (uint64_t offset = 0; offset < size; offset += sizeof(Elf64_Dyn)) {
    Elf64_Dyn entry{};
    Address first = 0;
    if (!memory.read_into(dynamic.start + offset, entry) || entry.d_tag == DT_NULL) break;
    if (entry.d_tag == DT_DEBUG && memory.read_word(entry.d_un.d_ptr + 8, first)) return first;
  }
  return 0;
}

/// The mappings that overlap a range.
std::span<const FileMapping> mappings_in(AddressRange range, std::span<const FileMapping> all) {
  const auto first = std::ranges::partition_point(
      all, [&](const FileMapping& mapping) { return mapping.range.end <= range.start; });
  return {first, std::partition_point(first, all.end(), [&](const FileMapping& mapping) {
            return mapping.range.start < range.end;
          })};
}

bool has_no_named_file(Address address, std::span<const FileMapping> mappings) {
  const std::span<const FileMapping> holder = mappings_in({address, address + 1}, mappings);
  return holder.empty() || holder.front().deleted;
}

/// Whether a mapping is of memory that only passes for a file. `name` is the loader's for the
/// module, which may really have been loaded from a memfd.
bool is_bare_memory(const FileMapping& mapping, std::string_view name) {
  const std::string_view path = mapping.path;
  const bool may_be_memfd =
      name == path || name.starts_with("/proc/") || name.starts_with("/dev/fd/");
  return mapping.deleted &&
         (path == "/dev/zero" || path == "/anon_hugepage" || path.starts_with("/SYSV") ||
          (path.starts_with("/memfd:") && !may_be_memfd));
}

/// Adds the module unless its first page is still its file's. `name` is the loader's for it.
Status add_if_moved(Module module, std::string_view name, std::span<const FileMapping> mappings,
                    ModuleSet& modules) {
  const std::span<const FileMapping> left = mappings_in(module.range, mappings);
  // The kernel's name is absolute, and follows renames. A deleted file may be the module's own, or
  // one of hugetlbfs, of which each segment gets its own.
  const auto is_own_file = [&](const FileMapping& mapping) {
    const FileMapping& last = left.back();
    return !mapping.deleted ||
           (!is_bare_memory(mapping, name) && mapping.path == last.path &&
            (last.offset != 0 || (left.size() > 1 && left.front().path == last.path)));
  };
  const auto own = std::ranges::find_if(left, is_own_file);
  if (own != left.end() && own->range.contains(module.range.start)) return {};
  module.path = own != left.end() ? own->path : name;
  return module.path.empty() ? Status() : modules.add(module);
}

}  // namespace

Status for_each_link_map_entry(Memory& memory, AddressRange program_dynamic,
                               FunctionRef<Status(const LinkMapEntry&)> visit) {
  LinkMapEntry entry{.next = find_link_map(memory, program_dynamic)};
  for (size_t count = 0; count < ModuleSet::max_modules && entry.next != 0; ++count) {
    if (!memory.read_into(entry.next, entry)) break;
    UNSPOOL_CHECK(visit(entry));
  }
  return {};
}

bool may_be_moved_code(Address code, Address vdso, std::span<const FileMapping> mappings) {
  return code != vdso && !is_vsyscall_page(code) && has_no_named_file(code, mappings);
}

Status add_moved_modules(const ProgramPlace& program, std::span<const FileMapping> mappings,
                         int process, ModuleSet& modules) {
  Memory& memory = modules.memory();
  const Address header = align_down(program.headers, sys::min_page_size);
  const HeaderPage page(memory, header);
  const Result<elf::Image> headers = page.parse();
  if (!headers) return {};
  const auto add = [&](const elf::Image& image, uint64_t bias, std::string_view name) {
    Module module = module_in_memory(image, bias, memory);
    module.process = process;
    return add_if_moved(module, name, mappings, modules);
  };
  const uint64_t bias = bias_from_header(*headers, header);
  UNSPOOL_CHECK(add(*headers, bias, program.path));

  const elf::Segment dynamic = headers->find_segment(PT_DYNAMIC).value_or(elf::Segment());
  const Address start = bias + dynamic.address;
  return for_each_link_map_entry(
      memory, {start, start + dynamic.memory_size}, [&](const LinkMapEntry& entry) -> Status {
        if (entry.dynamic == start || !has_no_named_file(entry.bias, mappings)) return {};
        char buffer[PATH_MAX];
        const std::string_view name = memory.read_text(entry.name, buffer);
        const HeaderPage first(memory, entry.bias);
        const Result<elf::Image> image = first.parse();
        if (!image || name.empty() || is_path_of_vdso(name)) return {};
        FixedString<PATH_MAX> path;
        if (!name.starts_with('/') && !program.folder.empty())
          path.text(program.folder).character('/');
        path.text(name);
        return add(*image, entry.bias, path.view());
      });
}

}  // namespace unspool::process
