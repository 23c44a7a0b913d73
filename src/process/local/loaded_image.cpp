#include "process/local/loaded_image.hpp"

#include <sys/auxv.h>

#include <algorithm>

#include "base/system.hpp"
#include "elf/notes.hpp"
#include "process/local/local_memory.hpp"

namespace unspool::process {
namespace {

constexpr uint64_t page = sys::min_page_size;

AddressRange pages_of(const Elf64_Phdr& segment, uint64_t bias) {
  const Address start = bias + segment.p_vaddr;
  return {align_down(start, page), align_up(start + segment.p_memsz, page)};
}

void find_build_id(LocalModule& module) {
  for (const Elf64_Phdr& segment : module.segments) {
    if (segment.p_type != PT_NOTE) continue;
    const Address address = module.bias + segment.p_vaddr;
    const Bytes loaded = module.segment_at(address);
    const auto notes = slice(loaded, address - to_address(loaded.data()), segment.p_filesz);
    if (!notes) continue;
    const Bytes id = elf::find_build_id({*notes, std::endian::native, segment.p_align});
    if (id.empty()) continue;
    module.build_id = elf::BuildId(id);
    module.build_id_address = to_address(id.data());
    return;
  }
}

/// In place, since a copy would take much of a capture's stack.
void describe(std::span<const Elf64_Phdr> segments, uint64_t bias, LocalModule& module) {
  module.process = Module::this_process;
  module.segments = segments;
  module.bias = bias;
  module.range = {UINT64_MAX, 0};
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type == PT_LOAD && module.range.end != 0)
      module.has_gaps |= pages_of(segment, bias).start > align_up(module.range.end, page);
    extend_range(module, segment);
  }
  find_build_id(module);
}

/// The first loaded segment brings the ELF header with it.
uint64_t bias_from_header(std::span<const Elf64_Phdr> segments, Address header) {
  const auto first = std::ranges::find(segments, Elf64_Word{PT_LOAD}, &Elf64_Phdr::p_type);
  return first == segments.end() ? 0 : header - (first->p_vaddr - first->p_offset);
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

void extend_range(Module& module, const Elf64_Phdr& segment) {
  if (segment.p_type != PT_LOAD) return;
  const Address start = module.bias + segment.p_vaddr;
  module.range.start = std::min(module.range.start, align_down(start, sys::min_page_size));
  module.range.end = std::max(module.range.end, start + segment.p_memsz);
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
  describe(segments, bias_from_header(segments, header), module.emplace());
  return module;
}

LocalModule describe_program_image() {
  const Address table = sys::auxiliary_value(AT_PHDR);
  const std::span segments(to_pointer<const Elf64_Phdr>(table), sys::auxiliary_value(AT_PHNUM));
  const auto self = std::ranges::find(segments, Elf64_Word{PT_PHDR}, &Elf64_Phdr::p_type);
  // Static programs may lack PT_PHDR; their table follows the ELF header.
  LocalModule module;
  describe(segments,
           self != segments.end()
               ? table - self->p_vaddr
               : bias_from_header(segments, align_down(table, sys::min_page_size)),
           module);
  return module;
}

}  // namespace unspool::process
