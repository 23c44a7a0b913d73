// Reads every record of an ELF file or archive, and saves it.

#include <sys/mman.h>
#include <unistd.h>
#include <unspool/compat/gelf.h>

#include <cstdlib>
#include <cstring>
#include <vector>

namespace {

/// More than this is within the library's limits, but not the fuzzer's.
constexpr int64_t max_size = 1 << 20;

volatile size_t sink;

void touch(const char* text) {
  if (text != nullptr) sink = std::strlen(text);
}

template <class T>
void rewrite_all(Elf_Data* data, T* (*get)(Elf_Data*, int, T*), int (*update)(Elf_Data*, int, T*),
                 int step = 1) {
  T record;
  for (int i = 0; i < 256 && get(data, i, &record) != nullptr; i += step) {
    if (update(data, i, &record) != 1) std::abort();
  }
}

void visit_records(Elf_Data* data) {
  rewrite_all(data, gelf_getsym, gelf_update_sym);
  rewrite_all(data, gelf_getsyminfo, gelf_update_syminfo);
  rewrite_all(data, gelf_getrel, gelf_update_rel);
  rewrite_all(data, gelf_getrela, gelf_update_rela);
  rewrite_all(data, gelf_getdyn, gelf_update_dyn);
  rewrite_all(data, gelf_getmove, gelf_update_move);
  rewrite_all(data, gelf_getlib, gelf_update_lib);
  rewrite_all(data, gelf_getversym, gelf_update_versym);
  rewrite_all(data, gelf_getverdef, gelf_update_verdef, 4);
  rewrite_all(data, gelf_getvernaux, gelf_update_vernaux, 4);
  GElf_Nhdr note;
  size_t name = 0;
  size_t contents = 0;
  for (size_t at = 0; (at = gelf_getnote(data, at, &note, &name, &contents)) != 0;) {
    if (contents + note.n_descsz > data->d_size) std::abort();
  }
}

void visit_elf(Elf* elf, bool changes) {
  size_t names = 0;
  elf_getshdrstrndx(elf, &names);
  GElf_Phdr segment;
  for (int i = 0; i < 16 && gelf_getphdr(elf, i, &segment) != nullptr; ++i) {
    const auto type = static_cast<Elf_Type>(segment.p_type % ELF_T_NUM);
    visit_records(
        elf_getdata_rawchunk(elf, static_cast<int64_t>(segment.p_offset), segment.p_filesz, type));
  }
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header;
    if (elf_ndxscn(section) > 64 || gelf_getshdr(section, &header) == nullptr) break;
    touch(elf_strptr(elf, names, header.sh_name));
    GElf_Chdr packing;
    if (changes && gelf_getchdr(section, &packing) != nullptr) {
      if (packing.ch_size < max_size) elf_compress(section, 0, 0);
    } else if (changes && elf_compress_gnu(section, 0, 0) < 0 && header.sh_type == SHT_SYMTAB) {
      elf_compress(section, ELFCOMPRESS_ZLIB, ELF_CHF_FORCE);
    }
    visit_records(elf_getdata(section, nullptr));
  }
  sink = gelf_checksum(elf);
  if (!changes) elf_flagelf(elf, ELF_C_SET, ELF_F_LAYOUT);
  if (elf_update(elf, ELF_C_NULL) < max_size) elf_update(elf, ELF_C_WRITE);
}

void visit(Elf* elf, bool changes) {
  if (elf_kind(elf) == ELF_K_ELF) visit_elf(elf, changes);
  if (elf_kind(elf) != ELF_K_AR) return;
  for (Elf_Cmd next = ELF_C_READ; Elf* member = elf_begin(-1, next, elf); elf_end(member)) {
    touch(elf_getarhdr(member)->ar_name);
    visit(member, changes);
    next = elf_next(member);
  }
  size_t count = 0;
  const Elf_Arsym* symbols = elf_getarsym(elf, &count);
  for (size_t i = 0; i < count; ++i) {
    touch(symbols[i].as_name);
    elf_rand(elf, symbols[i].as_off);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  elf_version(EV_CURRENT);
  std::vector<char> image(data, data + size);
  Elf* elf = elf_memory(image.data(), size);
  visit(elf, true);
  elf_end(elf);

  for (const bool changes : {false, true}) {
    const int file = memfd_create("input", 0);
    if (write(file, data, size) != static_cast<ssize_t>(size)) std::abort();
    elf = elf_begin(file, ELF_C_RDWR, nullptr);
    visit(elf, changes);
    elf_end(elf);
    close(file);
  }
  return 0;
}
