#include "unwind/jit/loaded_object.hpp"

#include <algorithm>
#include <cstddef>

#include "elf/compression.hpp"
#include "elf/relocation.hpp"

namespace unspool::unwind {
namespace {

/// Real objects have about a dozen. Each costs a search of all the sections.
constexpr size_t max_relocated_sections = 64;

template <class T>
void store(std::span<uint8_t> bytes, uint64_t offset, T value) {
  std::memcpy(&bytes[offset], &value, sizeof value);
}

/// Empty for a section that has no contents.
std::span<uint8_t> contents_of(const elf::Image& image, const elf::Section& section,
                               std::span<uint8_t> object) {
  const size_t size = image.contents(section).value_or({}).size();
  return size == 0 ? std::span<uint8_t>() : object.subspan(section.offset, size);
}

/// wasmtime maps the file as it is, and gives an address only to the code.
void place_unwind_tables(const elf::Image& image, std::span<uint8_t> object) {
  const std::optional<elf::Section> text = image.find_section(".text");
  const std::optional<elf::Section> tables = image.find_section(".eh_frame");
  if (!text || !tables || tables->address != 0) return;
  const uint64_t header =
      load<Elf64_Ehdr>(object.data()).e_shoff + tables->index * sizeof(Elf64_Shdr);
  store(object, header + offsetof(Elf64_Shdr, sh_addr),
        text->address + tables->offset - text->offset);
}

Status apply_relocations(const elf::Image& image, std::span<uint8_t> object) {
  ScopedArena scratch;
  UNSPOOL_TRY(layout, elf::Layout::as_loaded(image, scratch));
  size_t count = 0;
  for (size_t index = 1; index < image.section_count() && count < max_relocated_sections; ++index) {
    const elf::Section section = image.section(index);
    const std::string_view name = image.name(section);
    if (name != ".eh_frame" && !name.starts_with(".debug_")) continue;
    ++count;
    const std::span<uint8_t> contents = contents_of(image, section, object);
    // Half relocated, it would give wrong answers.
    if (elf::is_compressed(image, section) || !elf::relocate(image, layout, section, contents))
      std::ranges::fill(contents, 0);
  }
  return {};
}

void place_symbols(const elf::Image& image, std::span<uint8_t> object) {
  const std::optional<elf::Section> table = image.find_section(".symtab");
  if (!table) return;
  for (std::span<uint8_t> rest = contents_of(image, *table, object);
       rest.size() >= sizeof(Elf64_Sym); rest = rest.subspan(sizeof(Elf64_Sym))) {
    const auto symbol = load<Elf64_Sym>(rest.data());
    const elf::Section section =
        image.section(symbol.st_shndx < SHN_LORESERVE ? symbol.st_shndx : 0);
    // The type of the file does not tell: some JITs call theirs a library and yet give offsets.
    if (symbol.st_value < section.address && symbol.st_value <= section.size)
      store(rest, offsetof(Elf64_Sym, st_value), section.address + symbol.st_value);
  }
}

}  // namespace

Result<elf::Image> link_loaded_object(std::span<uint8_t> object) {
  UNSPOOL_TRY(image, elf::Image::parse(object));
  UNSPOOL_CHECK(image.section_table());
  if (!image.is_64_bit() || image.order() != std::endian::little)
    return Error{ErrorKind::unsupported, "the JIT's object is not 64-bit and little-endian"};
  place_unwind_tables(image, object);
  if (image.type() == ET_REL) UNSPOOL_CHECK(apply_relocations(image, object));
  place_symbols(image, object);
  store<uint16_t>(object, offsetof(Elf64_Ehdr, e_type), ET_EXEC);
  return elf::Image::parse(object);
}

}  // namespace unspool::unwind
