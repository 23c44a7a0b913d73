#include "compat/libelf/layout.hpp"

namespace unspool::libelf {
namespace {

/// No offset, size or alignment may exceed this, so that a sum of three cannot overflow.
constexpr uint64_t max_size = uint64_t{1} << 62;

bool is_bounded(uint64_t value) {
  return value <= max_size || fail(ELF_E_RANGE, "an offset or size is too large for a file");
}

bool is_alignment(uint64_t value) {
  if ((value & (value - 1)) != 0) return fail(ELF_E_LAYOUT, "an alignment is not a power of two");
  return is_bounded(value);
}

bool has_callers_layout(const Elf& elf) { return (elf.flags & ELF_F_LAYOUT) != 0; }

bool has_moved(const Elf_Scn& section) {
  return !section.is_stored || extent_of(section) != section.stored;
}

bool complete_identity(const Elf& elf, GElf_Ehdr& header) {
  std::memcpy(header.e_ident, ELFMAG, SELFMAG);
  header.e_ident[EI_CLASS] = elf.elf_class;
  header.e_ident[EI_VERSION] = EV_CURRENT;
  if (header.e_ident[EI_DATA] == ELFDATANONE) header.e_ident[EI_DATA] = ELFDATA2LSB;
  if (header.e_ident[EI_DATA] > ELFDATA2MSB) return fail(ELF_E_HEADER, "unknown byte order");
  if (header.e_version > EV_CURRENT) return fail_version();
  if (!elf.is_stored || !has_callers_layout(elf)) {
    header.e_version = EV_CURRENT;
    header.e_ehsize = Ehdr::size(elf.is_64_bit());
  }
  return true;
}

/// Sets sh_entsize where the section's type decides it.
void complete_entry_size(const Elf& elf, GElf_Shdr& header) {
  switch (header.sh_type) {
    case SHT_SYMTAB:
    case SHT_DYNSYM:
    case SHT_SYMTAB_SHNDX:
    case SHT_REL:
    case SHT_RELA:
    case SHT_GROUP:
    case SHT_HASH:
    case SHT_DYNAMIC:
    case SHT_SUNW_move:
    case SHT_SUNW_syminfo:
      header.sh_entsize = record_size(data_type(elf, {.sh_type = header.sh_type}), elf.is_64_bit());
      break;
    default:
      break;
  }
}

bool has_whole_entries(Elf_Scn& section, const GElf_Shdr& header) {
  if (header.sh_entsize <= 1 || (section.elf->flags & ELF_F_PERMISSIVE) != 0) return true;
  GElf_Chdr packing{.ch_size = header.sh_size};
  if ((header.sh_flags & SHF_COMPRESSED) != 0 && header.sh_type != SHT_NOBITS &&
      gelf_getchdr(&section, &packing) == nullptr) {
    return false;
  }
  return packing.ch_size % header.sh_entsize == 0 ||
         fail(ELF_E_LAYOUT, "a section's size is not a multiple of its entry size");
}

bool check_blocks(const Elf_Scn& section, const GElf_Shdr& header) {
  for (const Block* block = section.first; block != nullptr; block = block->next) {
    const Elf_Data& data = block->data;
    if (!is_valid(data, header.sh_type) || !is_alignment(data.d_align)) return false;
    if (data.d_align > std::max<uint64_t>(header.sh_addralign, 1)) {
      return fail(ELF_E_LAYOUT, "data needs more alignment than its section has");
    }
    const auto offset = static_cast<uint64_t>(data.d_off);
    if (offset > header.sh_size || data.d_size > header.sh_size - offset) {
      return fail(ELF_E_LAYOUT, "data extends past the end of its section");
    }
  }
  return true;
}

/// Puts the blocks one after another, and the section at or after `end`.
bool place_section(const Elf_Scn& section, GElf_Shdr& header, uint64_t end) {
  uint64_t alignment = std::max<uint64_t>(header.sh_addralign, 1);
  uint64_t size = 0;
  if (section.first == nullptr)
    size = header.sh_type == SHT_NOBITS ? header.sh_size : section.stored.size;
  for (Block* block = section.first; block != nullptr; block = block->next) {
    Elf_Data& data = block->data;
    if (!is_valid(data, header.sh_type) || !is_alignment(data.d_align) || !is_bounded(size) ||
        !is_bounded(data.d_size)) {
      return false;
    }
    size = align_up(size, std::max<size_t>(data.d_align, 1));
    data.d_off = static_cast<int64_t>(size);
    size += data.d_size;
    alignment = std::max<uint64_t>(alignment, data.d_align);
  }
  header.sh_addralign = alignment;
  header.sh_offset = align_up(end, alignment);
  header.sh_size = size;
  return true;
}

bool lay_out_section(Elf_Scn& section, Layout& layout) {
  const Elf& elf = *section.elf;
  GElf_Shdr header = section.header();
  if (header.sh_type == SHT_NULL && section.first == nullptr) return true;
  if (section.first == nullptr && header.sh_type != SHT_NOBITS && section.stored.size != 0 &&
      !elf.source.holds(section.stored)) {
    return fail(ELF_E_SECTION, "a section extends past the end of the file");
  }
  // What the caller has not touched is kept as it is, even if it breaks a rule.
  if (has_callers_layout(elf) && is_up_to_date(section)) {
    if (section.stored.size != 0)
      layout.file_size = std::max(layout.file_size, section.stored.end());
    return true;
  }

  const bool keeps_header =
      has_callers_layout(elf) && !has_moved(section) && (section.header_flags & ELF_F_DIRTY) == 0;
  if (!keeps_header) {
    complete_entry_size(elf, header);
    if ((header.sh_flags & SHF_COMPRESSED) != 0) {
      header.sh_addralign = record_alignment(ELF_T_CHDR, elf.is_64_bit());
    }
  }
  GElf_Shdr checked = header;
  if ((header.sh_flags & SHF_COMPRESSED) != 0) {
    checked.sh_addralign = record_alignment(ELF_T_CHDR, elf.is_64_bit());
  }
  if (!is_alignment(header.sh_addralign) ||
      !(has_callers_layout(elf) ? check_blocks(section, checked)
                                : place_section(section, header, layout.file_size)) ||
      (!keeps_header && !has_whole_entries(section, header)) || !section.set_header(header)) {
    return false;
  }
  layout.moved |= has_moved(section);
  if (has_callers_layout(elf) && header.sh_type == SHT_NOBITS) return true;
  const Extent extent = extent_of(section);
  if (!is_bounded(extent.offset) || !is_bounded(extent.size)) return false;
  layout.file_size = std::max(layout.file_size, extent.end());
  return is_bounded(layout.file_size);
}

/// Places a table of headers, or takes the caller's `offset` for it.
bool place_table(const Elf& elf, uint64_t size, uint64_t& offset, Extent& extent, Layout& layout) {
  if (!has_callers_layout(elf)) {
    offset = size == 0 ? 0 : align_up(layout.file_size, Addr::size(elf.is_64_bit()));
  }
  if (size == 0) return true;
  if (!is_bounded(offset)) return false;
  extent = {offset, size};
  layout.file_size = std::max(layout.file_size, extent.end());
  return true;
}

bool lay_out_segments(Elf& elf, GElf_Ehdr& header, Layout& layout) {
  size_t count = 0;
  if (!load_segments(elf, count)) return false;
  const size_t entry_size = Phdr::size(elf.is_64_bit());
  if (count != 0) header.e_phentsize = entry_size;
  if (count == 0 && !has_callers_layout(elf)) header.e_phnum = 0;
  if (header.e_phnum == 0 && !elf.is_stored) header.e_phoff = 0;
  return place_table(elf, count * entry_size, header.e_phoff, layout.segments, layout);
}

bool lay_out_sections(Elf& elf, GElf_Ehdr& header, Layout& layout) {
  size_t count = elf.sections.size();
  for (size_t index = 1; index < count; ++index) {
    if (!lay_out_section(*elf.sections[index], layout)) return false;
  }
  if (count == 1 && has_callers_layout(elf) && header.e_shoff == 0) count = 0;
  const size_t entry_size = Shdr::size(elf.is_64_bit());
  if (count * entry_size != elf.stored_sections.size || !elf.is_stored || header.e_shnum != 0) {
    header.e_shnum = count < SHN_LORESERVE ? count : 0;
  }
  if (count != 0) {
    header.e_shentsize = entry_size;
    GElf_Shdr overflow = elf.sections[0]->header();
    if (header.e_shnum == 0) overflow.sh_size = count;
    if (!elf.sections[0]->set_header(overflow)) return false;
  }
  return place_table(elf, count * entry_size, header.e_shoff, layout.sections, layout);
}

/// Under the caller's layout, bytes that no section describes stay: those of segments always, and
/// whatever is appended to the file as long as nothing moves.
uint64_t kept_size(const Elf& elf, const Layout& layout) {
  if (!layout.moved) return elf.source.size();
  uint64_t size = 0;
  for (size_t offset = 0; offset < layout.segments.size; offset += Phdr::size(elf.is_64_bit())) {
    const GElf_Phdr segment = get<Phdr>(elf.segments + offset, elf.is_64_bit());
    const Extent extent{segment.p_offset, segment.p_filesz};
    if (extent.size != 0 && elf.source.holds(extent)) size = std::max(size, extent.end());
  }
  return size;
}

struct Part {
  Extent extent;
  bool moved;
};

bool are_apart(const List<Part>& parts, const char* complaint) {
  std::ranges::sort(parts, {}, [](const Part& part) { return part.extent.offset; });
  uint64_t end_of_all = 0;
  uint64_t end_of_moved = 0;
  for (const auto& [extent, moved] : parts) {
    if (extent.size == 0) continue;
    if (extent.offset < (moved ? end_of_all : end_of_moved)) return fail(ELF_E_LAYOUT, complaint);
    end_of_all = std::max(end_of_all, extent.end());
    if (moved) end_of_moved = std::max(end_of_moved, extent.end());
  }
  return true;
}

bool blocks_are_apart(const Elf_Scn& section) {
  if (section.first == section.last || extent_of(section).size == 0) return true;
  List<Part> parts;
  for (const Block* block = section.first; block != nullptr; block = block->next) {
    const Extent extent{static_cast<uint64_t>(block->data.d_off), block->data.d_size};
    if (!parts.append({extent, true})) return false;
  }
  return are_apart(parts, "pieces of a section's data overlap");
}

}  // namespace

Extent extent_of(const Elf_Scn& section) {
  const GElf_Shdr header = section.header();
  const bool is_inactive =
      header.sh_type == SHT_NULL && (section.first == nullptr || section.first->data.d_size == 0);
  const bool has_bytes = section.index != 0 && header.sh_type != SHT_NOBITS && !is_inactive;
  return {header.sh_offset, has_bytes ? header.sh_size : 0};
}

bool is_up_to_date(const Elf_Scn& section) {
  const Elf& elf = *section.elf;
  if (has_moved(section) || elf.encoding().foreign != elf.stored_foreign) return false;
  const bool is_loaded = section.first != nullptr || section.raw != nullptr;
  // Programs that asked for a shared mapping have never had to flag what they change.
  return !is_loaded ||
         (elf.command != ELF_C_RDWR_MMAP && ((section.flags | elf.flags) & ELF_F_DIRTY) == 0);
}

bool lay_out(Elf& elf, Layout& layout) {
  if (elf.section_table_fault != nullptr) return fail(ELF_E_HEADER, elf.section_table_fault);
  GElf_Ehdr header = elf.header();
  layout = {.file_size = Ehdr::size(elf.is_64_bit())};
  if (!complete_identity(elf, header) || !lay_out_segments(elf, header, layout) ||
      !lay_out_sections(elf, header, layout) || !elf.set_header(header)) {
    return false;
  }
  layout.moved |= !elf.is_stored || layout.segments != elf.stored_segments ||
                  layout.sections != elf.stored_sections;
  if (has_callers_layout(elf))
    layout.file_size = std::max(layout.file_size, kept_size(elf, layout));
  return true;
}

bool check_overlaps(const Elf& elf, const Layout& layout) {
  if (!has_callers_layout(elf) || (elf.flags & ELF_F_PERMISSIVE) != 0) return true;
  List<Part> parts;
  if (!parts.append({{0, Ehdr::size(elf.is_64_bit())}, !elf.is_stored}) ||
      !parts.append({layout.segments, layout.segments != elf.stored_segments}) ||
      !parts.append({layout.sections, layout.sections != elf.stored_sections})) {
    return false;
  }
  for (const Elf_Scn* section : elf.sections) {
    if (!blocks_are_apart(*section) || !parts.append({extent_of(*section), has_moved(*section)})) {
      return false;
    }
  }
  return are_apart(parts, "sections or headers overlap");
}

}  // namespace unspool::libelf
