// An ELF file: every section decoded as CREL, REL and RELA, and then relocated.

#include <cstdlib>
#include <vector>

#include "elf/relocation.hpp"
#include "elf/relocation_reader.hpp"

using namespace unspool;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  ScopedArena arena;
  const auto image = elf::Image::parse({data, size});
  const auto layout = image ? elf::Layout::of(*image, arena) : image.error();
  if (!layout) return 0;

  constexpr size_t max_sections = 48;
  for (size_t index = 1; index < std::min(image->section_count(), max_sections); ++index) {
    const elf::Section section = image->section(index);
    // A copy, so that the sanitizer sees a step past the section's end.
    const Bytes stored = image->contents(section).value_or({});
    std::vector<uint8_t> contents(stored.begin(), stored.end());
    for (const uint32_t type : {elf::compact_relocations, uint32_t{SHT_REL}, uint32_t{SHT_RELA}}) {
      elf::RelocationReader reader(*image, type, contents);
      for (size_t count = 1; reader.next() != nullptr; ++count) {
        if (count > contents.size()) std::abort();
      }
    }
    static_cast<void>(elf::relocate(*image, *layout, section, contents));
  }
  return 0;
}
