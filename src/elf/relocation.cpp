#include "elf/relocation.hpp"

#include <algorithm>

#include "elf/symbols.hpp"

namespace unspool::elf {
namespace {

enum class Operation : uint8_t { set, add, subtract };

struct Effect {
  uint16_t machine;
  uint16_t type;
  uint8_t bits;
  Operation operation = Operation::set;
};

// Addresses and section offsets. Debug sections have other kinds only in variables' locations.
constexpr Effect effects[] = {
    {EM_X86_64, R_X86_64_32, 32},
    {EM_X86_64, R_X86_64_64, 64},
    {EM_AARCH64, R_AARCH64_ABS32, 32},
    {EM_AARCH64, R_AARCH64_ABS64, 64},
    {EM_386, R_386_32, 32},
    {EM_ARM, R_ARM_ABS32, 32},
    {EM_PPC, R_PPC_ADDR32, 32},
    {EM_PPC64, R_PPC64_ADDR32, 32},
    {EM_PPC64, R_PPC64_ADDR64, 64},
    {EM_S390, R_390_32, 32},
    {EM_S390, R_390_64, 64},
    {EM_MIPS, R_MIPS_32, 32},
    {EM_RISCV, R_RISCV_32, 32},
    {EM_RISCV, R_RISCV_64, 64},
    {EM_RISCV, R_RISCV_ADD16, 16, Operation::add},
    {EM_RISCV, R_RISCV_ADD32, 32, Operation::add},
    {EM_RISCV, R_RISCV_ADD64, 64, Operation::add},
    {EM_RISCV, R_RISCV_SUB16, 16, Operation::subtract},
    {EM_RISCV, R_RISCV_SUB32, 32, Operation::subtract},
    {EM_RISCV, R_RISCV_SUB64, 64, Operation::subtract},
};

void store(std::span<uint8_t> place, uint64_t value, std::endian order) {
  std::memcpy(place.data(), &value, place.size());
  if (order == std::endian::big) std::reverse(place.begin(), place.end());
}

Status apply(const Image& image, const Layout& layout, const SymbolTable& symbols,
             const Section& relocations, std::span<uint8_t> contents) {
  UNSPOOL_TRY(entries, image.contents(relocations));
  const size_t word = image.address_size();
  const unsigned type_bits = image.is_64_bit() ? 32 : 8;
  const bool has_addend = relocations.type == SHT_RELA;
  for (ByteReader in = image.reader(entries); !in.at_end();) {
    const uint64_t offset = in.sized(word);
    const uint64_t info = in.sized(word);
    uint64_t value = has_addend ? in.sized(word) : 0;
    const uint64_t type = info & ((uint64_t{1} << type_bits) - 1);
    const Effect* effect = std::ranges::find_if(effects, [&](const Effect& known) {
      return known.machine == image.machine() && known.type == type;
    });
    if (effect == std::end(effects)) continue;
    const size_t size = effect->bits / 8;
    if (!in.ok() || !slice(contents, offset, size)) {
      return Error{ErrorKind::malformed, "a relocation lies outside its section"};
    }

    const std::span<uint8_t> place = contents.subspan(offset, size);
    const SymbolEntry symbol = symbols[info >> type_bits];
    value += symbol.value + layout.shift(symbol.section);
    if (effect->operation == Operation::subtract) value = 0 - value;
    if (effect->operation != Operation::set || !has_addend) {
      value += image.reader(place).sized(size);
    }
    store(place, value, image.order());
  }
  return {};
}

}  // namespace

Result<Layout> Layout::of(const Image& image, Arena& arena) {
  Layout layout;
  if (image.type() == ET_REL) {
    UNSPOOL_TRY(starts, arena.array<FileAddress>(image.section_count()));
    // Not from 0, which marks discarded code, and with gaps, so that ends belong to no section.
    constexpr uint64_t gap = 16;
    FileAddress next = gap;
    for (size_t index = 1; index < starts.size(); ++index) {
      const Section section = image.section(index);
      if ((section.flags & SHF_ALLOC) == 0) continue;
      starts[index] = next;
      next = align_up(next + section.size, gap) + gap;
    }
    layout.starts_ = starts;
  }

  layout.code_ = {UINT64_MAX, 0};
  for (size_t index = 1; index < image.section_count(); ++index) {
    const Section section = image.section(index);
    if ((section.flags & SHF_EXECINSTR) == 0 || section.size == 0) continue;
    layout.code_.start = std::min(layout.code_.start, layout.range(section).start);
    layout.code_.end = std::max(layout.code_.end, layout.range(section).end);
  }
  return layout;
}

Status relocate(const Image& image, const Layout& layout, const Section& section,
                std::span<uint8_t> contents) {
  for (size_t index = 1; index < image.section_count(); ++index) {
    const Section relocations = image.section(index);
    if (relocations.type != SHT_RELA && relocations.type != SHT_REL) continue;
    if (relocations.info != section.index) continue;
    const bool is_known = std::ranges::any_of(
        effects, [&](const Effect& known) { return known.machine == image.machine(); });
    if (!is_known) return Error{ErrorKind::unsupported, "relocations of an unknown machine"};
    UNSPOOL_TRY(symbols, SymbolTable::find(image, SHT_SYMTAB));
    return apply(image, layout, symbols, relocations, contents);
  }
  return {};
}

}  // namespace unspool::elf
