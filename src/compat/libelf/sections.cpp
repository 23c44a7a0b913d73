// The table of sections and their headers.

#include "compat/libelf/model.hpp"

namespace unspool::libelf {
namespace {

/// Section headers in the host's order; valid as long as `scratch`.
const uint8_t* view_section_headers(const Elf& elf, Extent extent, Pool& scratch) {
  uint8_t* bytes = elf.source.view(extent, scratch);
  if (bytes == nullptr) return nullptr;
  return translated(scratch, bytes, extent.size, ELF_T_SHDR, elf.stored_encoding(),
                    Direction::to_memory);
}

/// Most of the time to open an object file goes here, so each field is written only once.
template <class Form>
bool adopt_sections(Elf& elf, const uint8_t* table, size_t count) {
  uint8_t* memory = elf.pool.bytes(count * sizeof(Elf_Scn));
  if (memory == nullptr || !elf.sections.reserve(count)) return false;
  for (size_t index = 0; index < count; ++index) {
    auto* section = new (memory + index * sizeof(Elf_Scn)) Elf_Scn;
    const auto header = load<Form>(table + index * sizeof(Form));
    std::memcpy(&section->shdr, table + index * sizeof(Form), sizeof(Form));
    section->elf = &elf;
    section->index = index;
    section->is_stored = true;
    const bool has_bytes = index != 0 && header.sh_type != SHT_NOBITS && header.sh_type != SHT_NULL;
    section->stored = {header.sh_offset, has_bytes ? header.sh_size : 0};
    if (!elf.sections.append(section)) return false;
  }
  return true;
}

bool has_section_table(const Elf& elf) {
  return elf.section_table_fault == nullptr || fail(ELF_E_HEADER, elf.section_table_fault);
}

Elf_Scn* append_section(Elf& elf) {
  auto* section = elf.pool.make<Elf_Scn>();
  if (section == nullptr || !elf.sections.append(section)) return nullptr;
  section->elf = &elf;
  section->index = elf.sections.size() - 1;
  section->flags = section->header_flags = ELF_F_DIRTY;
  return section;
}

/// Of several sections at one offset, the one that has bytes there.
Elf_Scn* section_at_offset(const Elf& elf, uint64_t offset) {
  Elf_Scn* found = nullptr;
  for (Elf_Scn* section : elf.sections) {
    const GElf_Shdr header = section->header();
    if (header.sh_offset != offset) continue;
    found = section;
    if (header.sh_size != 0 && header.sh_type != SHT_NOBITS) break;
  }
  if (found == nullptr) return fail(ELF_E_ARGUMENT, "no section starts at this offset");
  return found;
}

bool is_section_of_class(const Elf_Scn* section, int elf_class) {
  return is_of_class(section != nullptr ? section->elf : nullptr, elf_class);
}

}  // namespace

bool read_section_table(Elf& elf) {
  const GElf_Ehdr header = elf.header();
  if (header.e_shoff == 0) return true;
  // The segments of such a file, a truncated core for example, are still of use.
  const auto without_sections = [&] {
    elf.section_table_fault = "the section headers extend past the end of the file";
    return true;
  };
  const size_t entry_size = Shdr::size(elf.is_64_bit());
  if (!elf.source.holds({header.e_shoff, entry_size})) return without_sections();

  Pool scratch;
  uint64_t count = header.e_shnum;
  if (count == 0) {
    const uint8_t* first = view_section_headers(elf, {header.e_shoff, entry_size}, scratch);
    if (first == nullptr) return false;
    count = get<Shdr>(first, elf.is_64_bit()).sh_size;
    if (count == 0) return true;
  }
  if (count > (elf.source.size() - header.e_shoff) / entry_size) return without_sections();

  elf.stored_sections = {header.e_shoff, count * entry_size};
  const uint8_t* table = view_section_headers(elf, elf.stored_sections, scratch);
  if (table == nullptr) return false;
  return elf.is_64_bit() ? adopt_sections<Elf64_Shdr>(elf, table, count)
                         : adopt_sections<Elf32_Shdr>(elf, table, count);
}

Elf_Scn* null_section(Elf& elf) {
  if (!has_section_table(elf)) return nullptr;
  return elf.sections.empty() ? append_section(elf) : elf.sections[0];
}

Elf_Scn* section_at(Elf& elf, size_t index) {
  if (index < elf.sections.size()) return elf.sections[index];
  if (!has_section_table(elf)) return nullptr;
  return fail(ELF_E_ARGUMENT, "no section has this index");
}

}  // namespace unspool::libelf

using namespace unspool::libelf;

Elf_Scn* elf_getscn(Elf* elf, size_t index) {
  if (!is_elf(elf)) return nullptr;
  // Writers of a new file put values that overflow the ELF header there before they add sections.
  if (index == 0 && elf->has_header && !elf->is_stored) return null_section(*elf);
  return section_at(*elf, index);
}

Elf_Scn* elf_nextscn(Elf* elf, Elf_Scn* section) {
  if (!is_elf(elf) || !has_section_table(*elf)) return nullptr;
  // Programs rely on a section's own file being the one that counts.
  const List<Elf_Scn*>& sections = (section != nullptr ? section->elf : elf)->sections;
  const size_t index = section != nullptr ? section->index + 1 : 1;
  return index < sections.size() ? sections[index] : nullptr;
}

Elf_Scn* elf_newscn(Elf* elf) {
  return has_header(elf) && null_section(*elf) != nullptr ? append_section(*elf) : nullptr;
}

Elf_Scn* elf32_offscn(Elf* elf, Elf32_Off offset) {
  return is_of_class(elf, ELFCLASS32) ? section_at_offset(*elf, offset) : nullptr;
}
Elf_Scn* elf64_offscn(Elf* elf, Elf64_Off offset) {
  return is_of_class(elf, ELFCLASS64) ? section_at_offset(*elf, offset) : nullptr;
}
Elf_Scn* gelf_offscn(Elf* elf, GElf_Off offset) {
  return has_header(elf) ? section_at_offset(*elf, offset) : nullptr;
}

size_t elf_ndxscn(Elf_Scn* section) { return section != nullptr ? section->index : SHN_UNDEF; }

int elf_scnshndx(Elf_Scn* section) {
  if (section == nullptr) return fail_null_handle(), -1;
  if (section->header().sh_type != SHT_SYMTAB && section->header().sh_type != SHT_DYNSYM) return 0;
  for (const Elf_Scn* other : section->elf->sections) {
    const GElf_Shdr header = other->header();
    if (header.sh_type == SHT_SYMTAB_SHNDX && header.sh_link == section->index) {
      return static_cast<int>(other->index);
    }
  }
  return 0;
}

int elf_getshdrnum(Elf* elf, size_t* count) {
  if (!is_elf(elf)) return -1;
  if (count == nullptr) return fail_null_argument(), -1;
  *count = elf->sections.size();
  return 0;
}

int elf_getshdrstrndx(Elf* elf, size_t* index) {
  if (!has_header(elf)) return -1;
  if (index == nullptr) return fail_null_argument(), -1;
  *index = elf->header().e_shstrndx;
  if (*index != SHN_XINDEX) return 0;
  const Elf_Scn* holder = section_at(*elf, 0);
  if (holder == nullptr) return -1;
  *index = holder->header().sh_link;
  return 0;
}

int elf_getshnum(Elf* elf, size_t* count) { return elf_getshdrnum(elf, count); }
int elf_getshstrndx(Elf* elf, size_t* index) { return elf_getshdrstrndx(elf, index); }

Elf32_Shdr* elf32_getshdr(Elf_Scn* section) {
  return is_section_of_class(section, ELFCLASS32) ? &section->shdr.narrow : nullptr;
}
Elf64_Shdr* elf64_getshdr(Elf_Scn* section) {
  return is_section_of_class(section, ELFCLASS64) ? &section->shdr.wide : nullptr;
}

GElf_Shdr* gelf_getshdr(Elf_Scn* section, GElf_Shdr* result) {
  if (section == nullptr) return fail_null_handle();
  if (result == nullptr) return fail_null_argument();
  get_into<Shdr>(*result, &section->shdr, section->elf->is_64_bit());
  return result;
}

int gelf_update_shdr(Elf_Scn* section, GElf_Shdr* record) {
  if (section == nullptr) return fail_null_handle();
  if (record == nullptr) return fail_null_argument();
  if (!section->set_header(*record)) return 0;
  section->header_flags |= ELF_F_DIRTY;
  return 1;
}
