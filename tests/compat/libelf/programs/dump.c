/* dump read|mmap|memory FILE...: prints all that libelf can tell about ELF files and archives.
 * Two implementations of libelf must make it print the same. */
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static Elf_Cmd command = ELF_C_READ;

static void print_row(const char* kind, const char* name, const uint64_t* values, size_t count) {
  fputs(kind, stdout);
  for (size_t i = 0; i < count; ++i) printf(" %lx", values[i]);
  printf(" %s\n", name != NULL ? name : "(none)");
}
#define ROW(kind, name, ...) \
  print_row(kind, name, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}) / 8)

static void print_data(const char* kind, const Elf_Data* data) {
  if (data == NULL) {
    printf("%s missing\n", kind);
    return;
  }
  uint64_t digest = 0;
  for (size_t at = 0; data->d_buf != NULL && at < data->d_size; at += 8) {
    uint64_t word = 0;
    memcpy(&word, (const char*)data->d_buf + at, data->d_size - at < 8 ? data->d_size - at : 8);
    digest = ((digest << 5 | digest >> 59) ^ word) * 0x9e3779b97f4a7c15;
  }
  /* Releases of elfutils disagree on whether packed relocations have a type, number 27. */
  ROW(kind, "", data->d_type == 27 ? ELF_T_BYTE : data->d_type, data->d_version, data->d_size,
      data->d_off, data->d_align, data->d_buf != NULL, digest);
}

static void print_notes(Elf_Data* data) {
  GElf_Nhdr note;
  size_t name = 0, contents = 0;
  for (size_t at = 0; (at = gelf_getnote(data, at, &note, &name, &contents)) != 0;) {
    ROW("note", "", note.n_type, note.n_namesz, note.n_descsz, name, contents, at);
  }
}

static void print_symbols(Elf* elf, Elf_Scn* section, const GElf_Shdr* header, Elf_Data* data) {
  Elf_Data* indexes = NULL;
  for (Elf_Scn* other = NULL; (other = elf_nextscn(elf, other)) != NULL;) {
    GElf_Shdr about;
    if (gelf_getshdr(other, &about) != NULL && about.sh_type == SHT_SYMTAB_SHNDX &&
        about.sh_link == elf_ndxscn(section)) {
      indexes = elf_getdata(other, NULL);
    }
  }
  GElf_Sym symbol;
  Elf32_Word extended = 0;
  for (int i = 0; gelf_getsymshndx(data, indexes, i, &symbol, &extended) != NULL; ++i) {
    const char* name = elf_strptr(elf, header->sh_link, symbol.st_name);
    ROW("symbol", name, symbol.st_value, symbol.st_size, symbol.st_info, symbol.st_other,
        symbol.st_shndx, extended, name ? elf_hash(name) : 0, name ? elf_gnu_hash(name) : 0);
  }
}

static void print_definitions(Elf* elf, size_t names, Elf_Data* data) {
  GElf_Verdef version;
  for (GElf_Word at = 0; gelf_getverdef(data, (int)at, &version) != NULL; at += version.vd_next) {
    ROW("verdef", "", version.vd_version, version.vd_flags, version.vd_ndx, version.vd_hash);
    GElf_Verdaux name;
    GElf_Word place = at + version.vd_aux;
    for (int i = 0; i < version.vd_cnt && gelf_getverdaux(data, (int)place, &name) != NULL; ++i) {
      ROW("verdaux", elf_strptr(elf, names, name.vda_name), name.vda_next);
      place += name.vda_next;
    }
    if (version.vd_next == 0) break;
  }
}

static void print_needs(Elf* elf, size_t names, Elf_Data* data) {
  GElf_Verneed file;
  for (GElf_Word at = 0; gelf_getverneed(data, (int)at, &file) != NULL; at += file.vn_next) {
    ROW("verneed", elf_strptr(elf, names, file.vn_file), file.vn_version, file.vn_cnt);
    GElf_Vernaux need;
    GElf_Word place = at + file.vn_aux;
    for (int i = 0; i < file.vn_cnt && gelf_getvernaux(data, (int)place, &need) != NULL; ++i) {
      ROW("vernaux", elf_strptr(elf, names, need.vna_name), need.vna_hash, need.vna_flags,
          need.vna_other);
      place += need.vna_next;
    }
    if (file.vn_next == 0) break;
  }
}

/* Each reader refuses data of another type, so all are tried. */
static void print_arrays(Elf_Data* data) {
  GElf_Rel rel;
  for (int i = 0; gelf_getrel(data, i, &rel) != NULL; ++i) ROW("rel", "", rel.r_offset, rel.r_info);
  GElf_Rela rela;
  for (int i = 0; gelf_getrela(data, i, &rela) != NULL; ++i) {
    ROW("rela", "", rela.r_offset, rela.r_info, rela.r_addend);
  }
  GElf_Dyn entry;
  for (int i = 0; gelf_getdyn(data, i, &entry) != NULL; ++i) {
    ROW("dyn", "", entry.d_tag, entry.d_un.d_val);
  }
  GElf_Versym version;
  for (int i = 0; gelf_getversym(data, i, &version) != NULL; ++i) ROW("versym", "", version);
  GElf_Syminfo info;
  for (int i = 0; gelf_getsyminfo(data, i, &info) != NULL; ++i) {
    ROW("syminfo", "", info.si_boundto, info.si_flags);
  }
}

static void print_section(Elf* elf, Elf_Scn* section, size_t names) {
  GElf_Shdr header;
  if (gelf_getshdr(section, &header) == NULL) return;
  ROW("section", elf_strptr(elf, names, header.sh_name), elf_ndxscn(section), header.sh_type,
      header.sh_flags, header.sh_addr, header.sh_offset, header.sh_size, header.sh_link,
      header.sh_info, header.sh_addralign, header.sh_entsize);
  print_data("raw", elf_rawdata(section, NULL));
  Elf_Data* data = elf_getdata(section, NULL);
  print_data("data", data);
  GElf_Chdr packing;
  if (gelf_getchdr(section, &packing) != NULL) {
    ROW("compressed", "", packing.ch_type, packing.ch_size, packing.ch_addralign);
    if (packing.ch_type == ELFCOMPRESS_ZLIB && elf_compress(section, 0, 0) == 1) {
      print_data("unpacked", data = elf_getdata(section, NULL));
    }
  }
  if (data == NULL) return;
  if (data->d_type == ELF_T_SYM) print_symbols(elf, section, &header, data);
  if (data->d_type == ELF_T_VDEF) print_definitions(elf, header.sh_link, data);
  if (data->d_type == ELF_T_VNEED) print_needs(elf, header.sh_link, data);
  print_notes(data);
  print_arrays(data);
}

static void print_elf(Elf* elf) {
  GElf_Ehdr header;
  size_t segments = 0, sections = 0, names = 0;
  if (gelf_getehdr(elf, &header) == NULL || elf_getphdrnum(elf, &segments) != 0 ||
      elf_getshdrnum(elf, &sections) != 0 || elf_getshdrstrndx(elf, &names) != 0) {
    puts("unreadable");
    return;
  }
  ROW("header", "", gelf_getclass(elf), elf_getident(elf, NULL)[EI_DATA], header.e_type,
      header.e_machine, header.e_version, header.e_entry, header.e_phoff, header.e_shoff,
      header.e_flags, header.e_ehsize, header.e_phentsize, header.e_shentsize, segments, sections,
      names, gelf_checksum(elf));
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(elf, i, &segment) != NULL; ++i) {
    ROW("segment", "", segment.p_type, segment.p_flags, segment.p_offset, segment.p_vaddr,
        segment.p_paddr, segment.p_filesz, segment.p_memsz, segment.p_align);
    if (segment.p_type != PT_NOTE || segment.p_filesz == 0) continue;
    Elf_Data* notes = elf_getdata_rawchunk(elf, (int64_t)segment.p_offset, segment.p_filesz,
                                           segment.p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
    print_data("chunk", notes);
    print_notes(notes);
  }
  for (Elf_Scn* section = NULL; (section = elf_nextscn(elf, section)) != NULL;) {
    print_section(elf, section, names);
  }
}

static void print_any(int file, Elf* elf) {
  ROW("kind", "", elf_kind(elf), elf_getbase(elf));
  if (elf_kind(elf) == ELF_K_ELF) print_elf(elf);
  if (elf_kind(elf) != ELF_K_AR) return;

  Elf* member = NULL;
  for (Elf_Cmd next = command; (member = elf_begin(file, next, elf)) != NULL; elf_end(member)) {
    const Elf_Arhdr* header = elf_getarhdr(member);
    ROW(header->ar_rawname, header->ar_name, header->ar_date, header->ar_uid, header->ar_gid,
        header->ar_mode, header->ar_size, elf_getaroff(member));
    print_any(file, member);
    next = elf_next(member);
  }
  size_t count = 0;
  const Elf_Arsym* index = elf_getarsym(elf, &count);
  for (size_t i = 0; index != NULL && i < count; ++i) {
    ROW("index", index[i].as_name, index[i].as_off, index[i].as_hash,
        index[i].as_name != NULL ? elf_rand(elf, index[i].as_off) : 0);
  }
}

int main(int argc, char** argv) {
  if (argc < 2 || elf_version(EV_CURRENT) != EV_CURRENT) return 2;
  const int from_memory = strcmp(argv[1], "memory") == 0;
  if (strcmp(argv[1], "read") != 0) command = ELF_C_READ_MMAP;
  for (int i = 2; i < argc; ++i) {
    printf("file %s\n", argv[i]);
    const int file = open(argv[i], O_RDONLY);
    if (file < 0) return 1;
    const size_t size = lseek(file, 0, SEEK_END);
    char* image =
        from_memory ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0) : MAP_FAILED;
    Elf* elf = image != MAP_FAILED ? elf_memory(image, size) : elf_begin(file, command, NULL);
    print_any(file, elf);
    elf_end(elf);
    if (image != MAP_FAILED) munmap(image, size);
    close(file);
  }
  return 0;
}
