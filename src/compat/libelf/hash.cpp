// Hashes of names, and checksums of files.

#include <string_view>

#include "compat/libelf/codecs.hpp"
#include "compat/libelf/model.hpp"
#include "elf/symbols.hpp"

namespace unspool::libelf {
namespace {

bool survives_stripping(Elf& elf, const GElf_Shdr& header, size_t names) {
  if ((header.sh_flags & SHF_ALLOC) != 0 || header.sh_type == SHT_NOTE) return true;
  if (header.sh_type != SHT_PROGBITS) return false;
  const char* name = elf_strptr(&elf, names, header.sh_name);
  return name == nullptr || std::string_view(name).starts_with(".gnu.warning.");
}

long checksum(Elf& elf) {
  size_t names = 0;
  if (elf_getshdrstrndx(&elf, &names) != 0) return -1;
  uint32_t crc = 0;
  for (Elf_Scn* section : elf.sections) {
    const GElf_Shdr header = section->header();
    if (header.sh_type == SHT_NOBITS || !survives_stripping(elf, header, names)) continue;
    const Block* block = load_data(*section);
    if (block == nullptr) return -1;
    for (; block != nullptr; block = block->next) {
      if (!is_valid(block->data, header.sh_type)) return -1;
      if (block->data.d_size == 0) continue;
      Pool scratch;
      const uint8_t* bytes = file_form(*block, scratch);
      if (bytes == nullptr || !add_to_checksum(crc, {bytes, block->data.d_size})) return -1;
    }
  }
  return crc;
}

}  // namespace
}  // namespace unspool::libelf

using namespace unspool::libelf;

long elf32_checksum(Elf* elf) { return is_of_class(elf, ELFCLASS32) ? checksum(*elf) : -1; }
long elf64_checksum(Elf* elf) { return is_of_class(elf, ELFCLASS64) ? checksum(*elf) : -1; }
long gelf_checksum(Elf* elf) { return has_header(elf) ? checksum(*elf) : -1; }

unsigned long elf_hash(const char* name) {
  if (name == nullptr) return fail_null_argument();
  uint32_t hash = 0;
  for (; *name != '\0'; ++name) {
    hash = (hash << 4) + static_cast<uint8_t>(*name);
    hash = (hash ^ ((hash >> 24) & 0xf0)) & 0x0fffffff;
  }
  return hash;
}

unsigned long elf_gnu_hash(const char* name) {
  if (name == nullptr) return fail_null_argument();
  return unspool::elf::gnu_hash(name);
}
