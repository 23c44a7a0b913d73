// The ELF header and the program headers.

#include "compat/libelf/model.hpp"

namespace unspool::libelf {
namespace {

size_t declared_segment_count(const Elf& elf) {
  const size_t count = elf.header().e_phnum;
  return count == PN_XNUM && !elf.sections.empty() ? elf.sections[0]->header().sh_info : count;
}

void* new_header(Elf* elf, int elf_class) {
  if (!is_elf(elf)) return nullptr;
  if (elf_class != ELFCLASS32 && elf_class != ELFCLASS64) {
    return fail(ELF_E_CLASS, "unknown ELF class");
  }
  if (!elf->has_header) {
    elf->elf_class = elf_class;
    elf->has_header = true;
    elf->header_flags |= ELF_F_DIRTY;
  }
  return is_of_class(elf, elf_class) ? &elf->ehdr : nullptr;
}

void* new_segments(Elf& elf, size_t count) {
  if (count > UINT32_MAX) return fail(ELF_E_RANGE, "too many program headers");
  const size_t entry_size = Phdr::size(elf.is_64_bit());
  uint8_t* table = count != 0 ? elf.pool.make<uint8_t>(count * entry_size) : nullptr;
  if (count != 0 && table == nullptr) return nullptr;

  GElf_Ehdr header = elf.header();
  if (count >= PN_XNUM || header.e_phnum == PN_XNUM) {
    Elf_Scn* holder = null_section(elf);
    if (holder == nullptr) return nullptr;
    GElf_Shdr overflow = holder->header();
    overflow.sh_info = count >= PN_XNUM ? count : 0;
    if (!holder->set_header(overflow)) return nullptr;
  }
  header.e_phnum = std::min<size_t>(count, PN_XNUM);
  if (count != 0) header.e_phentsize = entry_size;
  if (!elf.set_header(header)) return nullptr;
  elf.segments = table;
  elf.segment_capacity = count;
  elf.segment_flags |= ELF_F_DIRTY;
  return table;
}

uint8_t* segment_at(Elf& elf, int index) {
  size_t count = 0;
  if (!load_segments(elf, count)) return nullptr;
  if (count == 0) return fail(ELF_E_HEADER, "the file has no program headers");
  if (index < 0 || static_cast<size_t>(index) >= count) {
    return fail(ELF_E_ARGUMENT, "no program header has this index");
  }
  return elf.segments + index * Phdr::size(elf.is_64_bit());
}

}  // namespace

bool read_headers(Elf& elf, const uint8_t* start) {
  const Extent extent{0, Ehdr::size(elf.is_64_bit())};
  if (!elf.source.holds(extent)) return fail(ELF_E_HEADER, "the ELF header is cut short");
  std::memcpy(&elf.ehdr, start, extent.size);
  if (elf.stored_foreign) {
    elf.is_64_bit() ? swap_fields<Ehdr>(elf.ehdr.wide) : swap_fields<Ehdr>(elf.ehdr.narrow);
  }
  elf.has_header = true;
  elf.is_stored = true;
  if (!read_section_table(elf)) return false;
  const uint64_t offset = elf.header().e_phoff;
  const size_t count = declared_segment_count(elf);
  if (offset != 0 && count != 0)
    elf.stored_segments = {offset, count * Phdr::size(elf.is_64_bit())};
  return true;
}

bool load_segments(Elf& elf, size_t& count) {
  count = declared_segment_count(elf);
  if (elf.segments == nullptr) {
    const Extent extent = elf.stored_segments;
    if (count == 0 || extent.size == 0) {
      count = 0;
      return true;
    }
    if (!elf.source.holds(extent)) {
      return fail(ELF_E_HEADER, "the program headers extend past the end of the file");
    }
    uint8_t* table = elf.pool.bytes(extent.size);
    if (table == nullptr || !elf.source.read(extent, table)) return false;
    elf.segments = translated(elf.pool, table, extent.size, ELF_T_PHDR, elf.stored_encoding(),
                              Direction::to_memory);
    if (elf.segments == nullptr) return false;
    elf.segment_capacity = extent.size / Phdr::size(elf.is_64_bit());
  }
  return count <= elf.segment_capacity ||
         fail(ELF_E_HEADER, "e_phnum exceeds the table of program headers");
}

}  // namespace unspool::libelf

using namespace unspool::libelf;

Elf32_Ehdr* elf32_getehdr(Elf* elf) {
  return is_of_class(elf, ELFCLASS32) ? &elf->ehdr.narrow : nullptr;
}
Elf64_Ehdr* elf64_getehdr(Elf* elf) {
  return is_of_class(elf, ELFCLASS64) ? &elf->ehdr.wide : nullptr;
}

Elf32_Ehdr* elf32_newehdr(Elf* elf) {
  return static_cast<Elf32_Ehdr*>(new_header(elf, ELFCLASS32));
}
Elf64_Ehdr* elf64_newehdr(Elf* elf) {
  return static_cast<Elf64_Ehdr*>(new_header(elf, ELFCLASS64));
}
void* gelf_newehdr(Elf* elf, int elf_class) { return new_header(elf, elf_class); }

GElf_Ehdr* gelf_getehdr(Elf* elf, GElf_Ehdr* result) {
  if (!has_header(elf)) return nullptr;
  if (result == nullptr) return fail_null_argument();
  *result = elf->header();
  return result;
}

int gelf_update_ehdr(Elf* elf, GElf_Ehdr* record) {
  if (!has_header(elf)) return 0;
  if (record == nullptr) return fail_null_argument();
  if (!elf->set_header(*record)) return 0;
  elf->header_flags |= ELF_F_DIRTY;
  return 1;
}

int elf_getphdrnum(Elf* elf, size_t* count) {
  if (!has_header(elf)) return -1;
  if (count == nullptr) return fail_null_argument(), -1;
  if (load_segments(*elf, *count)) return 0;
  *count = 0;
  return -1;
}

Elf32_Phdr* elf32_getphdr(Elf* elf) {
  return is_of_class(elf, ELFCLASS32) ? reinterpret_cast<Elf32_Phdr*>(segment_at(*elf, 0))
                                      : nullptr;
}
Elf64_Phdr* elf64_getphdr(Elf* elf) {
  return is_of_class(elf, ELFCLASS64) ? reinterpret_cast<Elf64_Phdr*>(segment_at(*elf, 0))
                                      : nullptr;
}

Elf32_Phdr* elf32_newphdr(Elf* elf, size_t count) {
  return is_of_class(elf, ELFCLASS32) ? static_cast<Elf32_Phdr*>(new_segments(*elf, count))
                                      : nullptr;
}
Elf64_Phdr* elf64_newphdr(Elf* elf, size_t count) {
  return is_of_class(elf, ELFCLASS64) ? static_cast<Elf64_Phdr*>(new_segments(*elf, count))
                                      : nullptr;
}
void* gelf_newphdr(Elf* elf, size_t count) {
  return has_header(elf) ? new_segments(*elf, count) : nullptr;
}

GElf_Phdr* gelf_getphdr(Elf* elf, int index, GElf_Phdr* result) {
  if (!has_header(elf)) return nullptr;
  if (result == nullptr) return fail_null_argument();
  const uint8_t* place = segment_at(*elf, index);
  if (place == nullptr) return nullptr;
  *result = get<Phdr>(place, elf->is_64_bit());
  return result;
}

int gelf_update_phdr(Elf* elf, int index, GElf_Phdr* record) {
  if (!has_header(elf)) return 0;
  if (record == nullptr) return fail_null_argument();
  uint8_t* place = segment_at(*elf, index);
  if (place == nullptr || !put<Phdr>(place, elf->is_64_bit(), *record)) return 0;
  elf->segment_flags |= ELF_F_DIRTY;
  return 1;
}
