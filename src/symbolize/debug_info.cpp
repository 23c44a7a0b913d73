#include "symbolize/debug_info.hpp"

#include <cstring>

#include "dwarf/package_index.hpp"
#include "dwarf/range_lists.hpp"

namespace unspool::symbolize {
namespace {

int completeness(const SourceLocation& location) {
  return (location.scope != nullptr ? 2 : 0) + (location.row ? 1 : 0);
}

bool is_complete(const SourceLocation& location) {
  return location.scope != nullptr && location.row;
}

/// The result's value; or null, with a lasting failure noted as the location's problem.
template <class T>
Result<T*> note_problem(const Result<T*>& result, SourceLocation& location) {
  if (result || is_transient(result.error())) return result;
  location.problem = result.error().message;
  return static_cast<T*>(nullptr);
}

}  // namespace

bool SourceLocation::is_whole() const {
  for (const Scope* next = scope; next != nullptr; next = next->caller) {
    if (next->name == nullptr && next->linkage_name == nullptr) return false;
  }
  return is_complete(*this) && problem == no_line;
}

Status DebugInfo::open(const DebugFileSearch& search, const ElfFile& file) {
  search_ = search;
  const Result<ElfFile> shared = search.supplement(file);
  if (!shared && is_transient(shared.error())) return shared.error();
  if (shared) UNSPOOL_CHECK(supplement_.open(search.context(), *shared));
  return main_.open(search.context(), file, DwarfFile::Kind::ordinary,
                    shared ? &supplement_ : nullptr);
}

bool DebugInfo::lacks_supplement() const {
  const elf::Image& image = main_.file().image;
  return main_.supplement() == nullptr &&
         (image.find_section(".gnu_debugaltlink") || image.find_section(".debug_sup"));
}

Result<DebugInfo::UnitRanges*> DebugInfo::listed_ranges() {
  return listed_ranges_.get(arena(), [this](UnitRanges& units) -> Status {
    UNSPOOL_TRY(sections, main_.sections());
    RangeIndex::Builder ranges;
    ScratchVector<uint64_t, 256> offsets;
    const auto add = [&](AddressRange range, uint64_t offset) -> Status {
      const bool is_new = offsets.size() == 0 || offsets.span().back() != offset;
      if (is_new && !offsets.push_back(offset)) return out_of_memory;
      return ranges.add(range, ~static_cast<uint32_t>(offsets.size() - 1));
    };
    UNSPOOL_CHECK(dwarf::for_each_unit_range(*sections, main_.code(), add));
    UNSPOOL_TRY(kept, arena().copy(offsets.span()));
    units.offsets = kept;
    return ranges.build(arena(), units.ranges);
  });
}

struct DebugInfo::UnitScan {
  dwarf::RangeReader reader;
  /// Line programs are read in order, so that none is read twice.
  uint64_t next_line_program = 0;
  RangeIndex::Builder ranges;
};

Status DebugInfo::add_unit_ranges(uint64_t offset, uint32_t value, UnitScan& scan) {
  RangeIndex::Builder& ranges = scan.ranges;
  UNSPOOL_TRY(sections, main_.sections());
  UNSPOOL_TRY(header, main_.header_at(*sections, offset));
  if (header.holds_types()) return {};
  UNSPOOL_TRY(unit, main_.unit_root_at(offset));
  if (unit.code.ranges || unit.code.high_pc || unit.tag != dwarf::Tag::compile_unit) {
    return scan.reader.read(unit, unit.code,
                            [&](AddressRange range) { return ranges.add(range, value); });
  }
  // Before DWARF 3 a unit in several sections had no way to say so.
  if (!unit.line_program_offset || *unit.line_program_offset < scan.next_line_program) return {};
  UNSPOOL_TRY(program_end, main_.expand_line_program(*unit.line_program_offset));
  scan.next_line_program = program_end;
  UNSPOOL_TRY(parts, code_unit(offset));
  UNSPOOL_TRY(lines, lines_of(*parts));
  for (const RangeIndex::Entry& sequence : lines->sequences()) {
    UNSPOOL_CHECK(ranges.add(sequence.range, value));
  }
  return {};
}

Result<DebugInfo::UnitRanges*> DebugInfo::all_ranges() {
  return all_ranges_.get(arena(), [this](UnitRanges& units) -> Status {
    UNSPOOL_TRY(offsets, main_.unit_offsets());
    units.offsets = offsets;
    UnitScan scan{dwarf::RangeReader(main_.code())};
    for (size_t index = 0; index < offsets.size(); ++index) {
      const uint32_t value = ~static_cast<uint32_t>(index);
      UNSPOOL_CHECK(main_.tolerate(add_unit_ranges(offsets[index], value, scan)));
    }
    return scan.ranges.build(arena(), units.ranges);
  });
}

Result<DebugInfo::UnitRanges*> DebugInfo::first_ranges() {
  UNSPOOL_TRY(listed, listed_ranges());
  return listed->offsets.empty() ? all_ranges() : listed;
}

Status DebugInfo::prepare() {
  UNSPOOL_CHECK(first_ranges());
  return {};
}

Status DebugInfo::expand_units_at(std::span<FileAddress> addresses) {
  UNSPOOL_CHECK(main_.sections());
  if (!main_.is_sparse()) return {};
  UNSPOOL_TRY(units, first_ranges());
  size_t count = 0;
  for (const FileAddress address : addresses) {
    if (const RangeIndex::Entry* claim = units->ranges.find(address))
      addresses[count++] = units->offsets[~claim->value];
  }
  const std::span<uint64_t> offsets = addresses.first(count);
  std::ranges::sort(offsets);
  for (const uint64_t offset : offsets) {
    const dwarf::Unit* unit = main_.unit_at(offset).value_or(nullptr);
    if (unit != nullptr && unit->line_program_offset)
      UNSPOOL_CHECK(main_.expand_line_program(*unit->line_program_offset));
  }
  return {};
}

Result<DebugInfo::CodeUnit*> DebugInfo::code_unit(uint64_t offset) {
  return units_.get(arena(), offset, [&](CodeUnit& parts) -> Status {
    const Result<dwarf::Unit*> unit = main_.unit_at(offset);
    if (!unit) {
      UNSPOOL_CHECK(main_.tolerate(unit.error()));
      return unit.error();
    }
    parts.unit = *unit;
    parts.scopes.open(main_, **unit, main_.code());
    return {};
  });
}

Result<LineIndex*> DebugInfo::lines_of(CodeUnit& unit) {
  return unit.lines.get(arena(), [&](LineIndex& lines) -> Status {
    if (const std::optional<uint64_t> program = unit.unit->line_program_offset)
      UNSPOOL_CHECK(main_.expand_line_program(*program));
    const Status status = lines.build(*unit.unit, main_.code(), arena());
    UNSPOOL_CHECK(main_.tolerate(status));
    if (!lines.is_damaged()) return status;
    return main_.tolerate(Error{ErrorKind::truncated, "corrupt line table in .debug_line"});
  });
}

Status DebugInfo::take_split_unit(DwarfFile& file, const dwarf::Unit& skeleton, SplitUnit& split) {
  UNSPOOL_TRY(all, file.sections());
  split.sections = *all;
  if (!all->cu_index.empty()) {
    UNSPOOL_TRY(part, dwarf::find_in_package(*all, skeleton.header.dwo_id));
    split.sections = part;
  }
  split.sections.addr = skeleton.sections->addr;
  split.sections.ranges = skeleton.sections->ranges;
  // gcc 10 and older keep the range lists of DWARF 5 with the skeleton too.
  if (split.sections.rnglists.empty()) split.sections.rnglists = skeleton.sections->rnglists;

  for (uint64_t offset = 0; offset < split.sections.info.size();) {
    UNSPOOL_TRY(header, dwarf::UnitHeader::parse(split.sections, offset));
    offset += header.bytes.size();
    if (header.holds_types()) continue;
    UNSPOOL_TRY(unit, file.parse_unit(split.sections, header, &skeleton));
    if (unit.header.dwo_id != skeleton.header.dwo_id) continue;
    // llvm-dwp takes the first two string offsets of gcc 8 for a header, and does not move them.
    const bool has_moved = split.sections.str_offsets.data() != all->str_offsets.data();
    if (has_moved && header.encoding.version == 5 && unit.str_offsets_base == 0) {
      unit.first_usable_string = 2;
    }
    split.unit = unit;
    split.scopes.open(file, split.unit, main_.code());
    return {};
  }
  return Error{ErrorKind::mismatch, "the .dwo file is from another build and is not used"};
}

Status DebugInfo::open_split_unit(const dwarf::Unit& skeleton, SplitUnit& split) {
  const auto package = package_.get(arena(), [this](DwarfFile& fresh) -> Status {
    UNSPOOL_TRY(file, search_.package(main_.file()));
    return fresh.open(search_.context(), file, DwarfFile::Kind::split);
  });
  if (!package && is_transient(package.error())) return package.error();
  if (package && (*package)->file().is_intact()) {
    const Status status = take_split_unit(**package, skeleton, split);
    if (status) return {};
    UNSPOOL_CHECK((*package)->tolerate(status));
  }
  return search_.split_file(
      skeleton.directory, skeleton.dwo_name, [&](const ElfFile& file) -> Status {
        auto* own = arena().create<DwarfFile>();
        if (own == nullptr) return out_of_memory;
        UNSPOOL_CHECK(own->open(search_.context(), file, DwarfFile::Kind::split));
        return take_split_unit(*own, skeleton, split);
      });
}

Result<SourceLocation> DebugInfo::open_unit(uint64_t offset) {
  SourceLocation location;
  UNSPOOL_TRY(unit, note_problem(code_unit(offset), location));
  if (unit == nullptr) return location;

  // Without its split unit, a skeleton may still describe inlined calls.
  ScopeIndex* scopes = &unit->scopes;
  if (!unit->unit->dwo_name.empty()) {
    const auto open = [&](SplitUnit& split) { return open_split_unit(*unit->unit, split); };
    UNSPOOL_TRY(split, note_problem(unit->split.get(arena(), open), location));
    if (split != nullptr && split->scopes.file().file().is_intact()) scopes = &split->scopes;
  }
  UNSPOOL_TRY(lines, note_problem(lines_of(*unit), location));
  location.scopes = scopes;
  location.lines = lines;
  return location;
}

Result<SourceLocation> DebugInfo::find_in_unit(uint64_t offset, FileAddress address) {
  UNSPOOL_TRY(location, open_unit(offset));
  if (location.scopes == nullptr) return location;
  UNSPOOL_TRY(scope, note_problem(location.scopes->find(address), location));
  location.scope = scope;
  if (location.lines != nullptr) location.row = location.lines->find(address);
  return location;
}

Status DebugInfo::for_each_unit_range(FunctionRef<void(AddressRange, uint64_t)> visit) {
  for (const Result<UnitRanges*>& units : {listed_ranges(), all_ranges()}) {
    UNSPOOL_CHECK(units);
    for (const RangeIndex::Entry& entry : (*units)->ranges.entries())
      visit(entry.range, (*units)->offsets[~entry.value]);
  }
  return {};
}

Status DebugInfo::find_in_units(const UnitRanges& units, FileAddress address,
                                SourceLocation& best) {
  Status status;
  size_t asked = 0;
  units.ranges.find(address, [&](const RangeIndex::Entry& candidate) {
    const Result<SourceLocation> found = find_in_unit(units.offsets[~candidate.value], address);
    if (!found) {
      status = found.error();
    } else if (completeness(best) == 0 || completeness(*found) > completeness(best)) {
      best = *found;
    }
    return !found || is_complete(best) || ++asked == max_candidate_units;
  });
  return status;
}

Result<SourceLocation> DebugInfo::find(FileAddress address) {
  SourceLocation best;
  if (!main_.code().contains(address)) return best;
  UNSPOOL_TRY(listed, note_problem(listed_ranges(), best));
  if (listed == nullptr) return best;
  UNSPOOL_CHECK(find_in_units(*listed, address, best));
  if (completeness(best) != 0) return best;
  UNSPOOL_TRY(all, note_problem(all_ranges(), best));
  if (all != nullptr) UNSPOOL_CHECK(find_in_units(*all, address, best));
  return best;
}

Status DebugInfo::for_each_claim(FileAddress address, UnitVisitor visit) {
  UNSPOOL_TRY(listed, listed_ranges());
  UNSPOOL_TRY(units, listed->ranges.find(address) != nullptr ? listed : all_ranges());
  Status status;
  size_t asked = 0;
  units->ranges.find(address, [&](const RangeIndex::Entry& candidate) {
    const Result<SourceLocation> found = find_in_unit(units->offsets[~candidate.value], address);
    status = found ? visit(*found) : found.error();
    return !status || ++asked == max_candidate_units;
  });
  return status;
}

Result<std::span<const DebugInfo::LineProgramOwner>> DebugInfo::line_program_owners() {
  const auto list = [this](std::span<const LineProgramOwner>& result) -> Status {
    UNSPOOL_TRY(offsets, main_.unit_offsets());
    UNSPOOL_TRY(owners, arena().array<LineProgramOwner>(offsets.size()));
    size_t count = 0;
    for (const uint64_t offset : offsets) {
      const Result<dwarf::Unit> found = main_.unit_root_at(offset);
      if (!found && is_transient(found.error())) return found.error();
      if (!found || found->header.holds_types() || found->tag == dwarf::Tag::partial_unit) continue;
      if (const auto program = found->line_program_offset) owners[count++] = {*program, offset};
    }
    std::ranges::sort(owners.first(count), {}, &LineProgramOwner::program);
    result = owners.first(count);
    return {};
  };
  UNSPOOL_TRY(owners, line_program_owners_.get(arena(), list));
  return *owners;
}

Status DebugInfo::for_each_unit_with_lines_from(FileAddress start, UnitVisitor visit) {
  UNSPOOL_TRY(sections, main_.sections());
  UNSPOOL_TRY(owners, line_program_owners());
  // Looking for the bytes of DW_LNE_set_address is a hundred times quicker than running the
  // programs.
  uint8_t instruction[3 + sizeof start] = {0, 1 + sizeof start, 2};
  std::memcpy(&instruction[3], &start, sizeof start);
  const Bytes lines = sections->line;
  UNSPOOL_CHECK(main_.tolerate(main_.expand(lines)));
  for (size_t from = 0, asked = 0; from < lines.size() && asked < max_candidate_units; ++asked) {
    const void* found = memmem(&lines[from], lines.size() - from, instruction, sizeof instruction);
    if (found == nullptr) break;
    const auto next = std::ranges::upper_bound(owners, to_address(found) - to_address(lines.data()),
                                               {}, &LineProgramOwner::program);
    if (next != owners.begin()) {
      UNSPOOL_TRY(location, find_in_unit(next[-1].unit, start));
      if (location.row) UNSPOOL_CHECK(visit(location));
    }
    from = next != owners.end() ? next->program : lines.size();
  }
  return {};
}

}  // namespace unspool::symbolize
