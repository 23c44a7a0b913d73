// The contents of sections.

#include <bit>

#include "compat/libelf/model.hpp"

namespace unspool::libelf {
namespace {

/// Each section may need a copy of its own, so a file whose sections all cover the same bytes
/// could otherwise take memory in the square of its size.
constexpr uint64_t max_overlap_factor = 8;

Block* new_block(Elf& elf, Elf_Scn* section, const Elf_Data& data) {
  auto* block = elf.pool.make<Block>();
  if (block == nullptr) return nullptr;
  *block = {
      .data = data, .self = block, .elf = &elf, .section = section, .is_64_bit = elf.is_64_bit()};
  return block;
}

/// A block with the contents of `raw` in the host's order.
Block* converted(const Block& raw, Encoding encoding) {
  Elf_Data data = raw.data;
  if (data.d_buf != nullptr) {
    if (!is_valid(data, SHT_PROGBITS)) return nullptr;
    data.d_buf = translated(raw.elf->pool, data.d_buf, data.d_size, data.d_type, encoding,
                            Direction::to_memory);
    if (data.d_buf == nullptr) return nullptr;
  }
  Block* block = new_block(*raw.elf, raw.section, data);
  if (block != nullptr && raw.read_only != nullptr) block->read_only = data.d_buf;
  return block;
}

/// A block with bytes of the file, which holds `extent`.
Block* read_block(Elf& elf, Elf_Scn* section, Extent extent, Elf_Type type, size_t alignment) {
  uint8_t* bytes = extent.size != 0 ? elf.source.view(extent, elf.pool) : nullptr;
  if (extent.size != 0 && bytes == nullptr) return nullptr;
  Block* block = new_block(elf, section, {bytes, type, EV_CURRENT, extent.size, 0, alignment});
  if (block != nullptr && elf.source.is_read_only()) block->read_only = bytes;
  return block;
}

size_t data_alignment(const Elf_Scn& section, const GElf_Shdr& header) {
  if ((header.sh_flags & SHF_COMPRESSED) != 0) {
    return record_alignment(ELF_T_CHDR, section.elf->is_64_bit());
  }
  const uint64_t alignment = std::max<uint64_t>(header.sh_addralign, 1);
  // More than the section's place in the file bears out would only bloat a copy of it.
  const uint64_t offset = std::min<uint64_t>(section.stored.offset, INT64_MAX);
  if (!section.is_stored || header.sh_type == SHT_NOBITS || alignment <= offset) return alignment;
  return std::bit_ceil(offset);
}

/// The string at `offset`, which is inside the table.
char* terminated(void* table, size_t size, size_t offset) {
  char* chars = static_cast<char*>(table);
  if (chars[size - 1] == '\0' || std::memchr(chars + offset, 0, size - offset) != nullptr) {
    return chars + offset;
  }
  return fail(ELF_E_SECTION, "the string table ends in the middle of the string");
}

[[gnu::noinline]] char* find_string(Elf* elf, size_t section_index, size_t offset) {
  Elf_Scn* section = is_elf(elf) ? section_at(*elf, section_index) : nullptr;
  if (section == nullptr) return nullptr;
  const GElf_Shdr header = section->header();
  if (header.sh_type != SHT_STRTAB)
    return fail(ELF_E_ARGUMENT, "the section is not a string table");

  if ((header.sh_flags & SHF_COMPRESSED) != 0) {
    std::span<uint8_t>& table = section->unpacked;
    if (section->cannot_unpack) return fail(ELF_E_SECTION, "the string table cannot be unpacked");
    if (table.data() == nullptr) table = unpack(*section);
    section->cannot_unpack = table.data() == nullptr;
    if (section->cannot_unpack) return nullptr;
    if (offset < table.size()) return terminated(table.data(), table.size(), offset);
  } else if (section->is_stored || section->first != nullptr) {
    const Block* block = load_data(*section);
    if (block == nullptr) return nullptr;
    // Under the automatic layout, d_off means nothing until the next `elf_update`.
    for (uint64_t end = 0; block != nullptr; block = block->next) {
      const Elf_Data& data = block->data;
      const uint64_t start = (elf->flags & ELF_F_LAYOUT) != 0 || data.d_off != 0
                                 ? data.d_off
                                 : align_up(end, std::max<size_t>(data.d_align, 1));
      if (offset >= start && offset - start < data.d_size && data.d_buf != nullptr) {
        return terminated(data.d_buf, data.d_size, offset - start);
      }
      end = start + data.d_size;
    }
  }
  return fail(ELF_E_ARGUMENT, "the offset is outside the string table");
}

}  // namespace

Elf_Type data_type(const Elf& elf, const GElf_Shdr& header) {
  if ((header.sh_flags & SHF_COMPRESSED) != 0) return ELF_T_CHDR;
  // clang-format off
  switch (header.sh_type) {
    case SHT_SYMTAB: case SHT_DYNSYM: return ELF_T_SYM;
    case SHT_INIT_ARRAY: case SHT_FINI_ARRAY: case SHT_PREINIT_ARRAY: return ELF_T_ADDR;
    case SHT_GROUP: case SHT_SYMTAB_SHNDX: return ELF_T_WORD;
    case SHT_REL: return ELF_T_REL;
    case SHT_RELA: return ELF_T_RELA;
    case SHT_DYNAMIC: return ELF_T_DYN;
    case SHT_NOTE: return header.sh_addralign == 8 ? ELF_T_NHDR8 : ELF_T_NHDR;
    case SHT_GNU_HASH: return ELF_T_GNUHASH;
    case SHT_GNU_LIBLIST: return ELF_T_LIB;
    case SHT_GNU_verdef: return ELF_T_VDEF;
    case SHT_GNU_verneed: return ELF_T_VNEED;
    case SHT_GNU_versym: return ELF_T_HALF;
    case SHT_SUNW_move: return ELF_T_MOVE;
    case SHT_SUNW_syminfo: return ELF_T_SYMINFO;
    case SHT_HASH: break;
    default: return ELF_T_BYTE;
  }
  // clang-format on
  const uint16_t machine = elf.header().e_machine;
  const bool has_wide_hash = elf.is_64_bit() && (machine == EM_ALPHA || machine == EM_S390);
  return has_wide_hash ? ELF_T_XWORD : ELF_T_WORD;
}

bool is_valid(const Elf_Data& data, uint32_t section_type) {
  if (data.d_version != EV_CURRENT) return fail_version();
  if (!is_known(data.d_type)) return fail(ELF_E_DATA, "unknown data type");
  if (data.d_buf == nullptr && data.d_size != 0 && section_type != SHT_NOBITS) {
    return fail(ELF_E_DATA, "data has a size but no buffer");
  }
  return true;
}

Block* load_raw(Elf_Scn& section) {
  if (section.raw != nullptr) return section.raw;
  Elf& elf = *section.elf;
  const GElf_Shdr header = section.header();
  const Extent extent = header.sh_type == SHT_NOBITS ? Extent{} : section.stored;
  if (extent.size != 0 && !elf.source.holds(extent)) {
    return fail(ELF_E_SECTION, "the section extends past the end of the file");
  }
  if (elf.loaded_size / max_overlap_factor > elf.source.size()) {
    return fail(ELF_E_RESOURCE, "the sections overlap, and cover the file more than 8 times");
  }
  section.raw =
      read_block(elf, &section, extent, data_type(elf, header), data_alignment(section, header));
  if (section.raw == nullptr) return nullptr;
  if (header.sh_type == SHT_NOBITS) section.raw->data.d_size = header.sh_size;
  elf.loaded_size += extent.size;
  return section.raw;
}

Block* load_data(Elf_Scn& section) {
  if (section.first != nullptr) return section.first;
  const Block* raw = load_raw(section);
  if (raw == nullptr) return nullptr;
  return section.first = section.last = converted(*raw, section.elf->stored_encoding());
}

bool replace_contents(Elf_Scn& section, const GElf_Shdr& header, std::span<uint8_t> bytes,
                      size_t alignment) {
  Elf& elf = *section.elf;
  Block* raw =
      new_block(elf, &section,
                {bytes.data(), data_type(elf, header), EV_CURRENT, bytes.size(), 0, alignment});
  Block* block = raw != nullptr ? converted(*raw, elf.encoding()) : nullptr;
  if (block == nullptr || !section.set_header(header)) return false;
  section.raw = raw;
  section.first = section.last = block;
  section.unpacked = {};
  section.cannot_unpack = false;
  section.flags |= ELF_F_DIRTY;
  section.header_flags |= ELF_F_DIRTY;
  return true;
}

}  // namespace unspool::libelf

using namespace unspool::libelf;

Elf_Data* elf_getdata(Elf_Scn* section, Elf_Data* previous) {
  if (section == nullptr) return fail_null_handle();
  Block* block = nullptr;
  if (previous == nullptr) {
    block = load_data(*section);
  } else {
    const Block* before = block_of(previous);
    if (before == nullptr || before->section != section) {
      return fail(ELF_E_ARGUMENT, "the data belongs to another section");
    }
    block = before->next;
  }
  return block != nullptr ? &block->data : nullptr;
}

Elf_Data* elf_rawdata(Elf_Scn* section, Elf_Data* previous) {
  if (section == nullptr) return fail_null_handle();
  if (previous != nullptr) return nullptr;
  if (section->raw == nullptr && section->first != nullptr && !section->is_stored) {
    return fail(ELF_E_SEQUENCE, "the section is not in the file yet");
  }
  Block* block = load_raw(*section);
  return block != nullptr ? &block->data : nullptr;
}

Elf_Data* elf_newdata(Elf_Scn* section) {
  if (section == nullptr) return fail_null_handle();
  if (section->index == 0) return fail(ELF_E_ARGUMENT, "section 0 cannot have data");
  const GElf_Shdr header = section->header();
  const uint64_t old_size = header.sh_type == SHT_NOBITS ? header.sh_size : section->stored.size;
  if (section->is_stored && old_size != 0 && load_data(*section) == nullptr) return nullptr;
  Block* block = new_block(*section->elf, section, {.d_version = EV_CURRENT, .d_align = 1});
  if (block == nullptr) return nullptr;
  (section->last != nullptr ? section->last->next : section->first) = block;
  section->last = block;
  section->flags |= ELF_F_DIRTY;
  return &block->data;
}

Elf_Data* elf_getdata_rawchunk(Elf* elf, int64_t offset, size_t size, Elf_Type type) {
  if (!has_header(elf)) return nullptr;
  if (!is_known(type)) return fail(ELF_E_ARGUMENT, "unknown data type");
  const Extent extent{static_cast<uint64_t>(offset), size};
  if (!elf->source.holds(extent)) return fail(ELF_E_RANGE, "the chunk is outside the file");
  const Block* raw =
      read_block(*elf, nullptr, extent, type, record_alignment(type, elf->is_64_bit()));
  Block* block = raw != nullptr ? converted(*raw, elf->stored_encoding()) : nullptr;
  return block != nullptr ? &block->data : nullptr;
}

char* elf_strptr(Elf* elf, size_t section_index, size_t offset) {
  // Called once for each symbol, nearly always on a plain table that is already loaded.
  if (elf != nullptr && section_index < elf->sections.size()) [[likely]] {
    const Elf_Scn& section = *elf->sections[section_index];
    const GElf_Shdr header = section.header();
    if (section.first != nullptr && header.sh_type == SHT_STRTAB &&
        (header.sh_flags & SHF_COMPRESSED) == 0) [[likely]] {
      const Elf_Data& data = section.first->data;
      auto* chars = static_cast<char*>(data.d_buf);
      if (offset < data.d_size && data.d_off == 0 && chars != nullptr &&
          chars[data.d_size - 1] == '\0') [[likely]] {
        return chars + offset;
      }
    }
  }
  return find_string(elf, section_index, offset);
}
