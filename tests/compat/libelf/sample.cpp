#include "compat/libelf/sample.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <stdexcept>

namespace unspool::testing {
namespace {

void require(bool succeeded) {
  if (!succeeded) throw std::runtime_error(elf_errmsg(-1));
}

}  // namespace

std::string format_name(const ::testing::TestParamInfo<Format>& info) {
  return std::string(info.param.is_64_bit() ? "Elf64" : "Elf32") +
         (info.param.is_big_endian() ? "Big" : "Little");
}

OpenElf::OpenElf(const std::string& path, Elf_Cmd command) {
  elf_version(EV_CURRENT);
  const bool creates = command == ELF_C_WRITE || command == ELF_C_WRITE_MMAP;
  const bool changes = command == ELF_C_RDWR || command == ELF_C_RDWR_MMAP;
  file_ = open(path.c_str(), creates ? O_WRONLY | O_CREAT : changes ? O_RDWR : O_RDONLY, 0644);
  elf_ = elf_begin(file_, command, nullptr);
}

OpenElf::~OpenElf() {
  elf_end(elf_);
  close(file_);
}

GElf_Shdr OpenElf::header(size_t index) const {
  GElf_Shdr result;
  require(gelf_getshdr(section(index), &result));
  return result;
}

void start_file(Elf* elf, Format format) {
  GElf_Ehdr header;
  require(gelf_newehdr(elf, format.elf_class) && gelf_getehdr(elf, &header));
  header.e_ident[EI_DATA] = format.order;
  header.e_type = ET_DYN;
  header.e_machine = format.is_64_bit() ? EM_PPC64 : EM_PPC;
  header.e_shstrndx = strings_section;
  require(gelf_update_ehdr(elf, &header));
}

Elf_Data* add_section(Elf* elf, GElf_Shdr header, Elf_Type type, std::string& bytes) {
  Elf_Scn* section = elf_newscn(elf);
  Elf_Data* data = elf_newdata(section);
  require(data != nullptr && gelf_update_shdr(section, &header));
  *data = {bytes.data(), type, EV_CURRENT, bytes.size(), 0, type == ELF_T_BYTE ? 1U : 8U};
  return data;
}

void write_sample(const std::string& path, Format format, const std::vector<std::string>& names) {
  std::string strings(1, '\0');
  const auto intern = [&](const std::string& text) {
    strings += text + '\0';
    return static_cast<GElf_Word>(strings.size() - text.size() - 1);
  };
  const OpenElf elf(path, ELF_C_WRITE);
  start_file(elf, format);
  require(gelf_newphdr(elf, 2));
  std::string symbol_bytes(gelf_fsize(elf, ELF_T_SYM, 4, EV_CURRENT), '\0');
  std::string dynamic_bytes(gelf_fsize(elf, ELF_T_DYN, 10, EV_CURRENT), '\0');
  std::string syminfo_bytes(gelf_fsize(elf, ELF_T_SYMINFO, 4, EV_CURRENT), '\0');
  std::string text(1001, 'x');
  const auto header = [&](const char* name, GElf_Word type, GElf_Word link, GElf_Word info) {
    return GElf_Shdr{.sh_name = intern(name), .sh_type = type, .sh_link = link, .sh_info = info};
  };
  Elf_Data* string_data =
      add_section(elf, header(".dynstr", SHT_STRTAB, 0, 0), ELF_T_BYTE, strings);
  Elf_Data* symbols =
      add_section(elf, header(".dynsym", SHT_DYNSYM, strings_section, 1), ELF_T_SYM, symbol_bytes);
  Elf_Data* dynamic = add_section(elf, header(".dynamic", SHT_DYNAMIC, strings_section, 0),
                                  ELF_T_DYN, dynamic_bytes);
  Elf_Data* syminfo =
      add_section(elf, header(".SUNW_syminfo", SHT_SUNW_syminfo, symbols_section, dynamic_section),
                  ELF_T_SYMINFO, syminfo_bytes);
  add_section(elf, header(".debug_text", SHT_PROGBITS, 0, 0), ELF_T_BYTE, text);

  GElf_Syminfo records[] = {{SYMINFO_CURRENT, 0},
                            {1, SYMINFO_FLG_DIRECT | SYMINFO_FLG_LAZYLOAD},
                            {SYMINFO_BT_SELF, SYMINFO_FLG_COPY},
                            {SYMINFO_BT_PARENT, 0}};
  for (int i = 0; i < 4; ++i) {
    GElf_Sym symbol{};
    if (i > 0)
      symbol = {intern(names.at(i - 1)), GELF_ST_INFO(STB_GLOBAL, STT_FUNC), 0, SHN_ABS,
                i * 0x100U};
    require(gelf_update_sym(symbols, i, &symbol) && gelf_update_syminfo(syminfo, i, &records[i]));
  }
  const GElf_Word libc = intern("libc.so.1");
  const GElf_Word libm = intern("libm.so.2");
  string_data->d_buf = strings.data();
  string_data->d_size = strings.size();

  // The whole file is loaded at address 0, so offsets serve as addresses.
  const int64_t size = elf_update(elf, ELF_C_NULL);
  require(size > 0);
  const auto place = [&](size_t index) { return elf.header(index).sh_offset; };
  GElf_Dyn entries[] = {{DT_NEEDED, {libc}},
                        {DT_NEEDED, {libm}},
                        {DT_STRTAB, {place(strings_section)}},
                        {DT_STRSZ, {strings.size()}},
                        {DT_SYMTAB, {place(symbols_section)}},
                        {DT_SYMENT, {symbol_bytes.size() / 4}},
                        {DT_SYMINFO, {place(syminfo_section)}},
                        {DT_SYMINSZ, {syminfo_bytes.size()}},
                        {DT_SYMINENT, {sizeof(GElf_Syminfo)}}};
  for (int i = 0; GElf_Dyn& entry : entries) require(gelf_update_dyn(dynamic, i++, &entry));
  const auto loaded = static_cast<GElf_Xword>(size);
  const GElf_Off at = place(dynamic_section);
  GElf_Phdr segments[] = {
      {PT_LOAD, PF_R, 0, 0, 0, loaded, loaded, 8},
      {PT_DYNAMIC, PF_R, at, at, at, dynamic_bytes.size(), dynamic_bytes.size(), 8}};
  require(gelf_update_phdr(elf, 0, &segments[0]) && gelf_update_phdr(elf, 1, &segments[1]));
  require(elf_update(elf, ELF_C_WRITE) == size);
}

void SampleTest::damage_header(size_t index, void (*change)(GElf_Shdr&)) {
  const OpenElf elf(path_, ELF_C_READ);
  GElf_Ehdr file_header;
  GElf_Shdr header = elf.header(index);
  change(header);
  Elf_Scn* section = elf.section(index);
  require(gelf_getehdr(elf, &file_header) && gelf_update_shdr(section, &header));
  std::string bytes = read_file(path_);
  const size_t size = file_header.e_shentsize;
  void* in_class = GetParam().is_64_bit() ? static_cast<void*>(elf64_getshdr(section))
                                          : static_cast<void*>(elf32_getshdr(section));
  const Elf_Data from{in_class, ELF_T_SHDR, EV_CURRENT, size};
  Elf_Data to{&bytes[file_header.e_shoff + index * size], ELF_T_SHDR, EV_CURRENT, size};
  require(gelf_xlatetof(elf, &to, &from, GetParam().order));
  write_file(path_, bytes);
}

}  // namespace unspool::testing
