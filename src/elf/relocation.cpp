#include "elf/relocation.hpp"

#include <algorithm>

#include "elf/compression.hpp"
#include "elf/relocation_effects.hpp"
#include "elf/relocation_reader.hpp"
#include "elf/symbols.hpp"

namespace unspool::elf {
namespace {

using Operation = RelocationEffect::Operation;

/// The bytes of a section that one relocation changes.
class Place {
 public:
  static std::optional<Place> at(std::span<uint8_t> contents, uint64_t offset, size_t size,
                                 std::endian order) {
    if (offset >= contents.size()) return std::nullopt;
    const std::span<uint8_t> rest = contents.subspan(offset);
    const bool is_uleb128 = size == RelocationEffect::uleb128;
    if (is_uleb128) {
      constexpr size_t longest = 10;
      ByteReader in(rest.first(std::min(rest.size(), longest)));
      in.uleb128();
      size = in.ok() ? in.offset() : SIZE_MAX;
    }
    if (size > rest.size()) return std::nullopt;
    return Place(rest.first(size), is_uleb128, order);
  }

  uint64_t read() const {
    ByteReader in(bytes_, order_);
    return is_uleb128_ ? in.uleb128() : in.sized(bytes_.size());
  }

  /// Drops the bits for which there is no room.
  void write(uint64_t value) const {
    if (is_uleb128_) {
      for (uint8_t& byte : bytes_) {
        byte = static_cast<uint8_t>((byte & 0x80) | (value & 0x7f));
        value >>= 7;
      }
      return;
    }
    // Nearly all are offsets, for which a constant size saves a call.
    if (bytes_.size() == 4) {
      std::memcpy(bytes_.data(), &value, 4);
    } else {
      std::memcpy(bytes_.data(), &value, bytes_.size());
    }
    if (order_ == std::endian::big) std::ranges::reverse(bytes_);
  }

 private:
  Place(std::span<uint8_t> bytes, bool is_uleb128, std::endian order)
      : bytes_(bytes), is_uleb128_(is_uleb128), order_(order) {}

  std::span<uint8_t> bytes_;
  bool is_uleb128_;
  std::endian order_;
};

/// Whether `size` bytes hold the value, as a signed or an unsigned number.
bool fits(uint64_t value, size_t size) {
  return size == 8 || value >> (size * 8) == 0 || ~value >> (size * 8 - 1) == 0;
}

/// Changes the contents of one section.
class Relocator {
 public:
  Relocator(const Image& image, const Layout& layout, const SymbolTable& symbols,
            std::span<uint8_t> contents, FileAddress address)
      : image_(image),
        layout_(layout),
        symbols_(symbols),
        effects_(relocation_effects(image.machine())),
        contents_(contents),
        address_(address) {}

  Status apply_all(const Section& relocations) {
    if (effects_.empty()) return Error{ErrorKind::unsupported, "relocations of an unknown machine"};
    if (!RelocationReader::knows(relocations.type)) {
      return Error{ErrorKind::unsupported, "relocations in an unknown format"};
    }
    if (image_.section(relocations.link).type != SHT_SYMTAB) {
      return Error{ErrorKind::malformed, "relocations without a symbol table"};
    }
    ScopedArena scratch;
    UNSPOOL_TRY(entries, section_contents(image_, relocations, scratch));
    RelocationReader reader(image_, relocations.type, entries);
    while (const Relocation* relocation = reader.next()) {
      UNSPOOL_CHECK(apply(*relocation));
    }
    return reader.ok() ? Status() : Error{ErrorKind::malformed, "corrupt table of relocations"};
  }

 private:
  Status read_symbol(uint32_t index) {
    symbol_ = symbols_[index];
    if (index >= symbols_.size() || symbol_.section >= image_.section_count()) {
      return Error{ErrorKind::malformed, "a relocation's symbol or its section does not exist"};
    }
    symbol_index_ = index;
    symbol_.value += layout_.shift(symbol_.section);
    return {};
  }

  /// Whether the relocation is for a variable's location or value, on which no line depends. Those
  /// have many more types, as for thread-local storage.
  bool is_for_variable() const {
    if (symbol_.section == 0) return symbol_index_ != STN_UNDEF;
    return (image_.section(symbol_.section).flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC;
  }

  Status apply(const Relocation& relocation) {
    if (relocation.type == 0) return {};  // It is NONE on every machine.
    if (relocation.symbol != symbol_index_) UNSPOOL_CHECK(read_symbol(relocation.symbol));
    const auto effect = std::ranges::find(effects_, relocation.type, &RelocationEffect::type);
    if (effect == effects_.end()) {
      if (is_for_variable()) return {};
      return Error{ErrorKind::unsupported, "a relocation has an unknown type"};
    }
    const Operation operation = effect->operation;
    if (operation == Operation::keep) return {};
    const auto place = Place::at(contents_, relocation.offset, effect->size, image_.order());
    if (!place) return Error{ErrorKind::malformed, "a relocation lies outside its section"};

    uint64_t value = symbol_.value + static_cast<uint64_t>(relocation.addend.value_or(0));
    if (operation == Operation::store_distance) value -= address_ + relocation.offset;
    const bool must_fit = operation == Operation::store || operation == Operation::store_distance;
    if (must_fit && !fits(value, effect->size) && !is_for_variable()) {
      return Error{ErrorKind::too_large, "a relocation's value does not fit"};
    }
    if (operation == Operation::subtract) value = 0 - value;
    if (operation == Operation::add || operation == Operation::subtract || !relocation.addend) {
      value += place->read();
    }
    place->write(value);
    return {};
  }

  const Image& image_;
  const Layout& layout_;
  const SymbolTable& symbols_;
  std::span<const RelocationEffect> effects_;
  std::span<uint8_t> contents_;
  FileAddress address_;
  /// That of the latest relocation, which the next one mostly shares.
  SymbolEntry symbol_;
  uint64_t symbol_index_ = UINT64_MAX;
};

bool holds_relocations(const Section& section) {
  // The flag shows up formats that we do not know, which must not pass for no relocations.
  return RelocationReader::knows(section.type) || (section.flags & SHF_INFO_LINK) != 0;
}

}  // namespace

Result<Layout> Layout::of(const Image& image, Arena& arena) {
  Layout layout;
  if (image.type() == ET_REL) {
    UNSPOOL_TRY(starts, arena.array<FileAddress>(image.section_count()));
    // Not from 0, which marks discarded code, and with gaps, so that ends belong to no section.
    constexpr uint64_t gap = 16;
    FileAddress next = gap;
    // Code comes first, so that no amount of data puts it out of reach of a short address.
    for (const int kind : {SHF_ALLOC | SHF_EXECINSTR, SHF_ALLOC}) {
      for (size_t index = 1; index < starts.size(); ++index) {
        const Section section = image.section(index);
        if (static_cast<int>(section.flags & (SHF_ALLOC | SHF_EXECINSTR)) != kind) continue;
        starts[index] = next;
        next = align_up(next + section.size, gap) + gap;
      }
    }
    layout.starts_ = starts;
  }
  layout.find_code(image);
  return layout;
}

Result<Layout> Layout::as_loaded(const Image& image, Arena& arena) {
  Layout layout;
  UNSPOOL_TRY(starts, arena.array<FileAddress>(image.section_count()));
  for (size_t index = 1; index < starts.size(); ++index) {
    const Section section = image.section(index);
    if ((section.flags & SHF_ALLOC) != 0) starts[index] = section.address;
  }
  layout.starts_ = starts;
  layout.find_code(image);
  return layout;
}

void Layout::find_code(const Image& image) {
  code_ = {UINT64_MAX, 0};
  for (size_t index = 1; index < image.section_count(); ++index) {
    const Section section = image.section(index);
    if ((section.flags & SHF_EXECINSTR) == 0 || section.size == 0) continue;
    code_ = {std::min(code_.start, range(section).start), std::max(code_.end, range(section).end)};
  }
}

bool has_debug_relocations(const Image& image) {
  for (size_t index = 1; index < image.section_count(); ++index) {
    const Section section = image.section(index);
    if (!holds_relocations(section)) continue;
    const std::string_view target = image.name(image.section(section.info));
    if (target.starts_with(".debug_") || target.starts_with(".zdebug_")) return true;
  }
  return false;
}

Status relocate(const Image& image, const Layout& layout, const Section& section,
                std::span<uint8_t> contents) {
  UNSPOOL_TRY(symbols, SymbolTable::find(image, SHT_SYMTAB));
  Relocator relocator(image, layout, symbols, contents, layout.shift(section.index));
  uint64_t bytes_read = 0;
  for (size_t index = 1; index < image.section_count(); ++index) {
    const Section relocations = image.section(index);
    if (!holds_relocations(relocations) || relocations.info != section.index) continue;
    UNSPOOL_CHECK(relocator.apply_all(relocations));
    // Or a small file could have us read one table over and over.
    bytes_read += relocations.size;
    if (bytes_read > image.bytes().size()) {
      return Error{ErrorKind::malformed, "overlapping tables of relocations"};
    }
  }
  return {};
}

}  // namespace unspool::elf
