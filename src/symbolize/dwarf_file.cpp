#include "symbolize/dwarf_file.hpp"

#include "base/scratch_vector.hpp"
#include "base/writer.hpp"
#include "dwarf/entry_cursor.hpp"
#include "elf/compression.hpp"

namespace unspool::symbolize {
namespace {

using dwarf::DebugSections;

struct KnownSection {
  std::string_view name;
  Bytes DebugSections::* contents;
};

constexpr KnownSection known_sections[DwarfFile::section_count] = {
    {".debug_info", &DebugSections::info},
    {".debug_line", &DebugSections::line},
    {".debug_str", &DebugSections::str},
    {".debug_rnglists", &DebugSections::rnglists},
    {".debug_ranges", &DebugSections::ranges},
    {".debug_abbrev", &DebugSections::abbrev},
    {".debug_str_offsets", &DebugSections::str_offsets},
    {".debug_addr", &DebugSections::addr},
    {".debug_aranges", &DebugSections::aranges},
    {".debug_line_str", &DebugSections::line_str},
    {".debug_cu_index", &DebugSections::cu_index},
};

/// The sections that are large, and of which a look-up needs few and known parts.
constexpr std::string_view sparse_names[] = {".debug_info", ".debug_line", ".debug_loclists",
                                             ".debug_loc"};
/// Location lists are read in no order, so keeping only parts costs much time. Under this size it
/// saves too little for that.
constexpr uint64_t least_sparse_locations = uint64_t{8} << 20;
/// Holds a unit's header, and nearly always its root entry.
constexpr size_t unit_start_size = 1024;

Bytes part_from(Bytes section, uint64_t offset, uint64_t size) {
  const Bytes rest = section.subspan(std::min<uint64_t>(offset, section.size()));
  return rest.first(std::min<uint64_t>(size, rest.size()));
}

}  // namespace

Status DwarfFile::open(Context& context, const ElfFile& file, Kind kind, DwarfFile* supplement) {
  context_ = &context;
  file_ = file;
  kind_ = kind;
  supplement_ = supplement;
  UNSPOOL_TRY(layout, elf::Layout::of(file.image, context.arena));
  layout_ = layout;
  return {};
}

Status DwarfFile::tolerate(const Status& status) const {
  if (status || is_transient(status.error())) return status;
  context_->warn(file_.path, status.error());
  return {};
}

uint64_t DwarfFile::size_to_expand() const {
  uint64_t size = 0;
  for (size_t number = 1; number < file_.image.section_count(); ++number) {
    const elf::Section stored = file_.image.section(number);
    if (elf::is_compressed(file_.image, stored))
      size += elf::Compressed::read(file_.image, stored).value_or({}).size;
  }
  return size;
}

Result<Bytes> DwarfFile::section(size_t number) {
  return named_section(known_sections[number].name, contents_[number]);
}

Result<Bytes> DwarfFile::named_section(std::string_view name, std::atomic<const Bytes*>& slot) {
  if (const Bytes* known = slot.load(std::memory_order_acquire)) return *known;
  FixedString<32> full;
  full.text(name).text(kind_ == Kind::split && !name.ends_with("_index") ? ".dwo" : "");
  const auto stored = elf::find_debug_section(file_.image, full.view());
  if (!stored) return Bytes();
  const auto* sparse = std::ranges::find(sparse_names, full.view());
  if (sparse != std::end(sparse_names) && context_->options.saves_memory && !needs_relocation() &&
      elf::is_compressed(file_.image, *stored)) {
    return load_sparsely(*stored, slot, sparse_[sparse - sparse_names]);
  }
  return load(*stored, slot);
}

Result<Bytes> DwarfFile::load_sparsely(const elf::Section& stored, std::atomic<const Bytes*>& slot,
                                       elf::SparseSection*& sparse) {
  UNSPOOL_TRY(compressed, elf::Compressed::read(file_.image, stored));
  if ((&slot == &loclists_ || &slot == &loc_) && compressed.size < least_sparse_locations)
    return load(stored, slot);
  UNSPOOL_TRY(section, elf::SparseSection::create(compressed, arena()));
  if (section == nullptr) return load(stored, slot);
  const Bytes* bytes = arena().create<Bytes>(section->bytes());
  if (bytes == nullptr) return out_of_memory;
  sparse = section;
  slot = bytes;
  return *bytes;
}

Status DwarfFile::expand(Bytes part) {
  for (elf::SparseSection* section : sparse_) {
    if (section == nullptr) continue;
    const uint64_t offset = to_address(part.data()) - to_address(section->bytes().data());
    UNSPOOL_CHECK(
        section->expand(offset, part.size(), [&] { file_.drop_pages(section->stream()); }));
  }
  return {};
}

Result<uint64_t> DwarfFile::expand_line_program(uint64_t offset) {
  UNSPOOL_TRY(all, sections());
  constexpr size_t longest_length = 12;
  UNSPOOL_CHECK(expand(part_from(all->line, offset, longest_length)));
  ByteReader in = all->reader(all->line, offset);
  dwarf::Encoding encoding;
  UNSPOOL_CHECK(expand(in.bytes(read_unit_length(in, encoding))));
  return in.ok() ? in.offset() : offset;
}

Status DwarfFile::expand_start_of_unit(const DebugSections& from, uint64_t offset) {
  return expand(part_from(from.info, offset, unit_start_size));
}

Result<dwarf::UnitHeader> DwarfFile::header_at(const DebugSections& from, uint64_t offset) {
  UNSPOOL_CHECK(expand_start_of_unit(from, offset));
  return dwarf::UnitHeader::parse(from, offset);
}

Result<Bytes> DwarfFile::locations(bool is_new) {
  return is_new ? named_section(".debug_loclists", loclists_) : named_section(".debug_loc", loc_);
}

Result<Bytes> DwarfFile::locations_of(const dwarf::Unit& unit) {
  UNSPOOL_TRY(all, locations(unit.header.encoding.version >= 5));
  return all.subspan(std::min<uint64_t>(unit.sections->locations_offset, all.size()));
}

struct DwarfFile::TypeUnits {
  struct Place {
    const DebugSections* sections;
    uint64_t offset;
  };

  /// Those of DWARF 4 have a section to themselves.
  DebugSections older;
  ConcurrentMap<Place, 8> places;
  LazyMap<dwarf::Unit> units;
};

Result<const dwarf::Unit*> DwarfFile::type_unit(uint64_t signature) {
  UNSPOOL_TRY(index, type_units_.get(arena(), [this](TypeUnits*& fresh) -> Status {
    UNSPOOL_TRY(all, sections());
    UNSPOOL_TRY(types, named_section(".debug_types", types_));
    fresh = arena().create<TypeUnits>();
    if (fresh == nullptr) return out_of_memory;
    fresh->older = *all;
    fresh->older.info = types;
    fresh->older.is_of_types = true;
    for (const DebugSections* from : {all, &std::as_const(fresh->older)}) {
      for (uint64_t offset = 0;;) {
        const dwarf::UnitHeader header = header_at(*from, offset).value_or({});
        if (header.bytes.empty()) break;
        offset += header.bytes.size();
        if (!header.holds_types()) continue;
        TypeUnits::Place* place = fresh->places.at(arena(), header.signature);
        if (place == nullptr) return out_of_memory;
        *place = {from, header.offset};
      }
    }
    return {};
  }));
  const TypeUnits::Place* place = (*index)->places.find(signature);
  if (place == nullptr || is_split()) return Error{ErrorKind::not_found, "its type is not found"};
  UNSPOOL_TRY(found, (*index)->units.get(arena(), signature, [&](dwarf::Unit& unit) -> Status {
    UNSPOOL_TRY(header, header_at(*place->sections, place->offset));
    UNSPOOL_TRY(parsed, parse_unit(*place->sections, header));
    unit = parsed;
    return {};
  }));
  return static_cast<const dwarf::Unit*>(found);
}

Result<Bytes> DwarfFile::load(const elf::Section& stored, std::atomic<const Bytes*>& slot) {
  const elf::Image& image = file_.image;
  if (!needs_relocation() && !elf::is_compressed(image, stored)) return image.contents(stored);

  // Not through `Lazy`, so that the losers of a race give their copies back.
  UNSPOOL_TRY(pages, elf::copy_section(image, stored));
  file_.drop_pages(image.contents(stored).value_or({}));
  if (needs_relocation()) UNSPOOL_CHECK(elf::relocate(image, layout_, stored, pages.bytes()));
  if (const Bytes* first = slot.load(std::memory_order_acquire)) return *first;
  UNSPOOL_TRY(bytes, pages.move_to(arena()));
  const Bytes* mine = arena().create<Bytes>(bytes);
  if (mine == nullptr) return out_of_memory;
  const Bytes* first = nullptr;
  return slot.compare_exchange_strong(first, mine, std::memory_order_acq_rel) ? bytes : *first;
}

Result<const DebugSections*> DwarfFile::sections() {
  UNSPOOL_TRY(result, sections_.get(arena(), [this](DebugSections& all) -> Status {
    if (needs_relocation() && !elf::has_debug_relocations(file_.image)) {
      constexpr Error removed{ErrorKind::malformed, "the debug information has no relocations"};
      context_->warn(file_.path, removed);
      return removed;
    }
    all.order = file_.image.order();
    for (size_t number = 0; number < section_count; ++number) {
      const Result<Bytes> contents = section(number);
      if (!contents) UNSPOOL_CHECK(tolerate(contents.error()));
      // Going on without one section of an object would hide the cause, or lose inlined calls.
      if (!contents &&
          (number == 0 || needs_relocation() || contents.error().kind == ErrorKind::left_out)) {
        return contents.error();
      }
      all.*known_sections[number].contents = contents.value_or({});
    }
    if (supplement_ == nullptr) return {};
    const auto shared = supplement_->sections();
    if (!shared) return tolerate(shared.error());
    all.supplementary_str = (*shared)->str;
    return {};
  }));
  return result;
}

Result<dwarf::Unit> DwarfFile::parse_unit(const DebugSections& from,
                                          const dwarf::UnitHeader& header,
                                          const dwarf::Unit* skeleton) {
  UNSPOOL_CHECK(expand(header.bytes));
  // Units may share a table, but its entries' sizes depend on their encoding.
  const Bytes table = from.abbrev.subspan(header.abbreviations_offset);
  const dwarf::Encoding encoding = header.encoding;
  const uint64_t key = to_address(table.data()) << 12 | encoding.reference_size() << 8 |
                       encoding.address_size << 4 | encoding.offset_size;
  const auto parse = [&](dwarf::Abbreviations& result) -> Status {
    // Tables do not overlap, or a small file could have us read one without end. The margin is for
    // threads that race.
    constexpr uint64_t margin = uint64_t{64} << 20;
    const uint64_t limit = margin + 64 * sections_.peek()->abbrev.size();
    if (abbreviation_bytes_read_.load(std::memory_order_relaxed) > limit) {
      return Error{ErrorKind::malformed, "overlapping tables in .debug_abbrev"};
    }
    const auto parsed = dwarf::Abbreviations::parse(table, encoding, arena());
    if (!parsed && is_transient(parsed.error())) return parsed.error();
    abbreviation_bytes_read_ += parsed ? parsed->size_in_bytes() : table.size();
    UNSPOOL_CHECK(parsed);
    result = *parsed;
    return {};
  };
  UNSPOOL_TRY(abbreviations, abbreviations_.get(arena(), key, parse));
  return dwarf::Unit::parse(from, header, *abbreviations, skeleton);
}

Result<dwarf::Unit*> DwarfFile::unit_at(uint64_t offset) {
  return units_.get(arena(), offset, [&](dwarf::Unit& unit) -> Status {
    UNSPOOL_TRY(all, sections());
    UNSPOOL_TRY(header, header_at(*all, offset));
    UNSPOOL_TRY(parsed, parse_unit(*all, header));
    unit = parsed;
    return {};
  });
}

Result<dwarf::Unit> DwarfFile::unit_root_at(uint64_t offset) {
  UNSPOOL_TRY(all, sections());
  if (is_sparse()) {
    UNSPOOL_TRY(header, header_at(*all, offset));
    header.bytes = part_from(header.bytes, 0, unit_start_size);
    if (const Result<dwarf::Unit> start = parse_unit(*all, header)) return start;
  }
  UNSPOOL_TRY(unit, unit_at(offset));
  return *unit;
}

Result<std::span<const uint64_t>> DwarfFile::unit_offsets(uint64_t last) {
  UNSPOOL_TRY(all, sections());
  // Reading a header may take expanding all before it. Each list is twice as long as the last.
  const uint64_t size = all->info.size();
  const auto bits = std::bit_width(is_sparse() ? std::min(last, size) : size);
  const uint64_t end = std::min(size, uint64_t{1} << bits);
  const auto scan = [&](std::span<const uint64_t>& result) -> Status {
    ScratchVector<uint64_t, 512> offsets;
    for (std::optional<uint64_t> offset = 0; offset && *offset < end;) {
      if (const Status status = expand_start_of_unit(*all, *offset); !status) {
        UNSPOOL_CHECK(tolerate(status));
        break;
      }
      const auto next = dwarf::next_unit_offset(*all, *offset);
      constexpr uint64_t smallest_unit = 12;
      // Padding reads as units without contents.
      const bool is_padding = next && *next - *offset < smallest_unit;
      if (!is_padding && !offsets.push_back(*offset)) return out_of_memory;
      offset = next;
    }
    UNSPOOL_TRY(kept, arena().copy(offsets.span()));
    result = kept;
    return {};
  };
  UNSPOOL_TRY(offsets, unit_offsets_.get(arena(), bits, scan));
  return *offsets;
}

Result<std::span<const Branch>> DwarfFile::branches_of(const dwarf::Unit& unit,
                                                       dwarf::UnitOffset parent) {
  const auto scan = [&](std::span<const Branch>& result) -> Status {
    ScratchVector<Branch, 512> found;
    dwarf::EntryCursor cursor(unit, parent);
    if (const dwarf::Abbreviation* own = cursor.next()) cursor.skip(*own);
    while (const dwarf::Abbreviation* entry = cursor.next()) {
      const dwarf::UnitOffset start = cursor.offset();
      cursor.skip(*entry);
      if (!entry->has_children) continue;
      cursor.skip_children(*entry);
      if (cursor.ok() && !found.push_back({start, cursor.position()})) return out_of_memory;
    }
    UNSPOOL_TRY(kept, arena().copy(found.span()));
    result = kept;
    return {};
  };
  const uint64_t key = to_address(unit.header.bytes.data()) + static_cast<uint64_t>(parent);
  UNSPOOL_TRY(branches, branches_.get(arena(), key, scan));
  return *branches;
}

Result<dwarf::Unit*> DwarfFile::unit_containing(uint64_t offset) {
  UNSPOOL_TRY(offsets, unit_offsets(offset));
  const auto after = std::ranges::upper_bound(offsets, offset);
  if (after == offsets.begin()) return dwarf::corrupt_entries;
  UNSPOOL_TRY(unit, unit_at(after[-1]));
  if (!unit->contains(offset)) return dwarf::corrupt_entries;
  return unit;
}

}  // namespace unspool::symbolize
