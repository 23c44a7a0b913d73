#include "process/local/loaded_image.hpp"

#include <sys/auxv.h>

#include <algorithm>

#include "base/system.hpp"
#include "process/local/local_memory.hpp"
#include "process/module_builder.hpp"

namespace unspool::process {
namespace {

constexpr uint64_t page = sys::min_page_size;

AddressRange pages_of(const Elf64_Phdr& segment, uint64_t bias) {
  const Address start = bias + segment.p_vaddr;
  return {align_down(start, page), align_up(start + segment.p_memsz, page)};
}

/// Program headers that can be read in place, for `build_module`.
struct LoadedHeaders {
  std::span<const Elf64_Phdr> table;

  size_t segment_count() const { return table.size(); }
  elf::Segment segment(size_t index) const { return elf::Segment::from(table[index]); }
};

bool has_gaps(const LocalModule& module) {
  Address end = 0;
  for (const Elf64_Phdr& segment : module.segments) {
    if (segment.p_type != PT_LOAD) continue;
    const AddressRange pages = pages_of(segment, module.bias);
    if (end != 0 && pages.start > end) return true;
    end = std::max(end, pages.end);
  }
  return false;
}

}  // namespace

AddressRange LocalModule::part_at(Address address) const {
  if (!has_gaps) return range.contains(address) ? range : AddressRange{};
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type == PT_LOAD && pages_of(segment, bias).contains(address))
      return pages_of(segment, bias);
  }
  return {};
}

Bytes LocalModule::segment_at(Address address) const {
  for (const Elf64_Phdr& segment : segments) {
    const Address start = bias + segment.p_vaddr;
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_R) != 0 &&
        address - start < segment.p_filesz) {
      return {to_pointer<const uint8_t>(start), segment.p_filesz};
    }
  }
  return {};
}

Address LocalModule::segment_address(uint32_t type) const {
  const auto found = std::ranges::find(segments, type, &Elf64_Phdr::p_type);
  return found == segments.end() ? 0 : bias + found->p_vaddr;
}

bool is_loaded_header(const Elf64_Ehdr& fields) {
  return std::memcmp(fields.e_ident, ELFMAG, SELFMAG) == 0 &&
         fields.e_ident[EI_CLASS] == ELFCLASS64 && fields.e_phentsize == sizeof(Elf64_Phdr) &&
         fields.e_phoff % alignof(Elf64_Phdr) == 0;
}

void describe_loaded_segments(std::span<const Elf64_Phdr> segments, uint64_t bias,
                              LocalModule& module) {
  module.process = Module::this_process;
  module.segments = segments;
  build_module(module, LoadedHeaders{segments}, bias, [&](const elf::Segment& notes) {
    const Address address = bias + notes.address;
    const Bytes loaded = module.segment_at(address);
    return slice(loaded, address - to_address(loaded.data()), notes.file_size).value_or(Bytes());
  });
  module.has_gaps = has_gaps(module);
}

std::optional<LocalModule> describe_loaded_image(Address header) {
  const auto& fields = *to_pointer<const Elf64_Ehdr>(header);
  std::optional<LocalModule> module;
  if (!is_loaded_header(fields)) return module;
  const std::span segments(to_pointer<const Elf64_Phdr>(header + fields.e_phoff), fields.e_phnum);
  const AddressRange first_page{header, header + sys::min_page_size};
  if (!first_page.contains(header + fields.e_phoff, segments.size_bytes()) &&
      !LocalMemory().reach(header + fields.e_phoff, segments.size_bytes())) {
    return module;
  }
  describe_loaded_segments(segments, bias_from_header(LoadedHeaders{segments}, header),
                           module.emplace());
  return module;
}

LocalModule describe_program_image() {
  const Address table = sys::auxiliary_value(AT_PHDR);
  const std::span segments(to_pointer<const Elf64_Phdr>(table), sys::auxiliary_value(AT_PHNUM));
  const auto self = std::ranges::find(segments, Elf64_Word{PT_PHDR}, &Elf64_Phdr::p_type);
  // Static programs may lack PT_PHDR; their table follows the ELF header.
  LocalModule module;
  describe_loaded_segments(
      segments,
      self != segments.end()
          ? table - self->p_vaddr
          : bias_from_header(LoadedHeaders{segments}, align_down(table, sys::min_page_size)),
      module);
  return module;
}

}  // namespace unspool::process
