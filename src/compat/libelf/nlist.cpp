#include <fcntl.h>
#include <unistd.h>
#include <unspool/compat/nlist.h>

#include <cerrno>

#include "compat/libelf/model.hpp"

namespace unspool::libelf {
namespace {

struct Wanted {
  struct nlist* entry;
  bool found;
};

Elf_Scn* fullest_symbol_table(const Elf& elf) {
  for (const uint32_t type : {SHT_SYMTAB, SHT_DYNSYM}) {
    for (Elf_Scn* section : elf.sections) {
      if (section->header().sh_type == type) return section;
    }
  }
  return fail(ELF_E_SECTION, "the file has no symbol table");
}

/// Gives each entry the first symbol of its name.
bool look_up(Elf* elf, const List<Wanted>& wanted) {
  Elf_Scn* table = is_elf(elf) ? fullest_symbol_table(*elf) : nullptr;
  Elf_Data* symbols = elf_getdata(table, nullptr);
  if (symbols == nullptr) return false;
  const auto name_of = [](const Wanted& item) { return std::string_view(item.entry->n_name); };
  std::ranges::sort(wanted, {}, name_of);

  const size_t count = std::min<size_t>(symbols->d_size / Sym::size(elf->is_64_bit()), INT32_MAX);
  for (size_t index = 0; index < count; ++index) {
    GElf_Sym symbol;
    if (gelf_getsym(symbols, static_cast<int>(index), &symbol) == nullptr) return false;
    const char* name = elf_strptr(elf, table->header().sh_link, symbol.st_name);
    if (name == nullptr) return false;
    Wanted* item = std::ranges::lower_bound(wanted, std::string_view(name), {}, name_of);
    for (; item != wanted.end() && !item->found && name_of(*item) == name; ++item) {
      item->found = true;
      item->entry->n_value = static_cast<long>(symbol.st_value);
      item->entry->n_scnum = static_cast<short>(symbol.st_shndx);
      item->entry->n_type = GELF_ST_TYPE(symbol.st_info);
    }
  }
  return true;
}

}  // namespace
}  // namespace unspool::libelf

using namespace unspool::libelf;

#pragma GCC diagnostic ignored "-Wshadow"  // See nlist.h.
int nlist(const char* path, struct nlist* entries) {
  if (path == nullptr || entries == nullptr) return fail_null_argument(), -1;
  List<Wanted> wanted;
  for (; entries->n_name != nullptr && entries->n_name[0] != '\0'; ++entries) {
    *entries = {.n_name = entries->n_name};
    if (!wanted.append({entries, false})) return -1;
  }
  const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return fail_io(errno), -1;
  elf_version(EV_CURRENT);
  Elf* elf = elf_begin(file, ELF_C_READ, nullptr);
  const bool succeeded = look_up(elf, wanted);
  elf_end(elf);
  close(file);
  return succeeded ? 0 : -1;
}
