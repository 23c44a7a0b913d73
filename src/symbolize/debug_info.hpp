#pragma once

#include "symbolize/debug_file_search.hpp"
#include "symbolize/line_index.hpp"
#include "symbolize/scope_index.hpp"

namespace unspool::symbolize {

/// What DWARF says about an address.
struct SourceLocation {
  static constexpr std::string_view no_line = "no line information for this address";

  /// Null if no function is known.
  const Scope* scope = nullptr;
  /// The unit's, if that could be read.
  ScopeIndex* scopes = nullptr;
  /// Names the files of the row and of the scopes' calls; null if the table is damaged.
  const LineIndex* lines = nullptr;
  std::optional<dwarf::LineRow> row;
  /// Why a part is missing.
  std::string_view problem = no_line;

  /// Whether it has a line and all names, and no file of its unit is missing or damaged.
  bool is_whole() const;
};

/// All DWARF of one program or library, wherever it is kept. Damage loses only the unit that it is
/// in. Thread-safe and signal-safe.
class DebugInfo {
 public:
  /// How many of the units that claim an address are asked about it.
  static constexpr size_t max_candidate_units = 1024;

  Status open(const DebugFileSearch& search, const ElfFile& file);

  DwarfFile& main_file() { return main_; }
  /// Whether it refers to a dwz file that was not found.
  bool lacks_supplement() const;
  bool has_intact_supplement() const { return supplement_.file().is_intact(); }

  /// Looks up the function and line at an address. Fails only for causes that may go away.
  Result<SourceLocation> find(FileAddress address);

  using UnitVisitor = FunctionRef<Status(const SourceLocation&)>;
  /// Visits what each unit that claims the address says about it, until `visit` fails.
  Status for_each_claim(FileAddress address, UnitVisitor visit);
  /// The same for the units whose line tables have code that starts at `start`. A linker that folds
  /// a function into another strikes it from its unit's ranges, and leaves it there.
  Status for_each_unit_with_lines_from(FileAddress start, UnitVisitor visit);

  /// Visits each range that `find` takes a unit to claim, with the unit's offset.
  Status for_each_unit_range(FunctionRef<void(AddressRange, uint64_t offset)> visit);
  /// The `scopes` and `lines` of the unit at an offset.
  Result<SourceLocation> open_unit(uint64_t offset);

  /// The size of its compressed sections, when they are expanded.
  uint64_t size_to_expand() const { return main_.size_to_expand() + supplement_.size_to_expand(); }

  /// Builds the index that every look-up starts from.
  Status prepare();
  /// Expands the units that claim these addresses, in the order of the file, which is far quicker
  /// than in that of a stack. Overwrites the addresses.
  Status expand_units_at(std::span<FileAddress> addresses);

 private:
  /// Finds the units that claim an address.
  struct UnitRanges {
    /// Each value is an index into `offsets`, inverted, so that the first unit wins.
    RangeIndex ranges;
    std::span<const uint64_t> offsets;
  };
  struct UnitScan;
  /// The part of a unit that is in a .dwo or .dwp file.
  struct SplitUnit {
    dwarf::DebugSections sections;
    dwarf::Unit unit;
    ScopeIndex scopes;
  };
  /// A unit that has code, with its indexes.
  struct CodeUnit {
    const dwarf::Unit* unit = nullptr;
    Lazy<LineIndex> lines;
    ScopeIndex scopes;
    Lazy<SplitUnit> split;
  };

  struct LineProgramOwner {
    uint64_t program;
    uint64_t unit;
  };

  Result<std::span<const LineProgramOwner>> line_program_owners();
  Result<UnitRanges*> listed_ranges();
  Result<UnitRanges*> all_ranges();
  /// Those that a look-up tries first.
  Result<UnitRanges*> first_ranges();
  Status add_unit_ranges(uint64_t offset, uint32_t value, UnitScan& scan);
  Result<CodeUnit*> code_unit(uint64_t offset);
  Result<LineIndex*> lines_of(CodeUnit& unit);
  Status open_split_unit(const dwarf::Unit& skeleton, SplitUnit& split);
  Status take_split_unit(DwarfFile& file, const dwarf::Unit& skeleton, SplitUnit& split);
  Result<SourceLocation> find_in_unit(uint64_t offset, FileAddress address);
  Status find_in_units(const UnitRanges& units, FileAddress address, SourceLocation& best);

  Arena& arena() const { return main_.arena(); }

  DebugFileSearch search_;
  DwarfFile main_;
  DwarfFile supplement_;
  /// .debug_aranges is quick to read but may leave out units, which a miss then reads one by one.
  Lazy<UnitRanges> listed_ranges_;
  Lazy<UnitRanges> all_ranges_;
  /// In order of program.
  Lazy<std::span<const LineProgramOwner>> line_program_owners_;
  LazyMap<CodeUnit, 8> units_;
  Lazy<DwarfFile> package_;
};

}  // namespace unspool::symbolize
