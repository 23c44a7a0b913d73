#pragma once

#include "dwarf/unit.hpp"
#include "elf/relocation.hpp"
#include "elf/sparse_section.hpp"
#include "symbolize/elf_file.hpp"
#include "symbolize/lazy_map.hpp"

namespace unspool::symbolize {

/// An entry that has children, and where they end.
struct Branch {
  dwarf::UnitOffset start;
  dwarf::UnitOffset end;
};

/// The debug sections and units of one ELF file, expanded and parsed on first need. Thread-safe
/// and signal-safe.
class DwarfFile {
 public:
  /// A split file is a .dwo or a .dwp.
  enum class Kind : uint8_t { ordinary, split };
  static constexpr size_t section_count = 11;

  /// `supplement` is where its references to a dwz file lead.
  Status open(Context& context, const ElfFile& file, Kind kind = Kind::ordinary,
              DwarfFile* supplement = nullptr);

  const ElfFile& file() const { return file_; }
  bool is_split() const { return kind_ == Kind::split; }
  DwarfFile* supplement() const { return supplement_; }
  /// Whether its units are expanded only as they are needed. Known once `sections` has been called.
  bool is_sparse() const { return sparse_[0] != nullptr; }
  AddressRange code() const { return layout_.code(); }
  Arena& arena() const { return context_->arena; }
  bool wants_full_names() const { return context_->options.demangle; }
  /// Reports damage, and passes on only the failures that may go away.
  Status tolerate(const Status& status) const;

  /// The size of its compressed sections, when they are expanded.
  uint64_t size_to_expand() const;
  /// Loads one of the sections, which threads can do side by side. The largest comes first.
  Result<Bytes> section(size_t number);
  Result<const dwarf::DebugSections*> sections();

  /// With `SearchOptions::saves_memory`, .debug_info, .debug_line and the location lists read as
  /// zeros until this is called for a part. Units come expanded.
  Status expand(Bytes part);
  /// Expands the line program at `offset` of .debug_line, and returns where it ends.
  Result<uint64_t> expand_line_program(uint64_t offset);

  /// The location lists of DWARF 5 or of earlier versions, which only values need.
  Result<Bytes> locations(bool is_new);
  /// Those of one of its units.
  Result<Bytes> locations_of(const dwarf::Unit& unit);
  /// The unit that holds the type with this signature.
  Result<const dwarf::Unit*> type_unit(uint64_t signature);

  /// The unit whose header is at `offset` of .debug_info.
  Result<dwarf::Unit*> unit_at(uint64_t offset);
  Result<dwarf::Unit*> unit_containing(uint64_t offset);
  /// The unit at `offset`, for a caller who reads nothing below its root entry.
  Result<dwarf::Unit> unit_root_at(uint64_t offset);
  /// Only the header is expanded.
  Result<dwarf::UnitHeader> header_at(const dwarf::DebugSections& from, uint64_t offset);
  /// The offsets of the units, in order: all of them, or at least those up to `last`.
  Result<std::span<const uint64_t>> unit_offsets(uint64_t last = UINT64_MAX);
  /// The branches directly in `parent`, in order. Entries do not point to their parents; this finds
  /// them.
  Result<std::span<const Branch>> branches_of(const dwarf::Unit& unit, dwarf::UnitOffset parent);

  /// Parses a unit from `from`: this file's sections, or a part of them.
  Result<dwarf::Unit> parse_unit(const dwarf::DebugSections& from, const dwarf::UnitHeader& header,
                                 const dwarf::Unit* skeleton = nullptr);

 private:
  struct TypeUnits;

  /// A dwz supplement calls itself relocatable too, but has no code.
  bool needs_relocation() const {
    return layout_.is_relocatable() && kind_ == Kind::ordinary && !code().empty();
  }
  Result<Bytes> named_section(std::string_view name, std::atomic<const Bytes*>& slot);
  Result<Bytes> load(const elf::Section& stored, std::atomic<const Bytes*>& slot);
  Result<Bytes> load_sparsely(const elf::Section& stored, std::atomic<const Bytes*>& slot,
                              elf::SparseSection*& sparse);
  Status expand_start_of_unit(const dwarf::DebugSections& from, uint64_t offset);

  Context* context_ = nullptr;
  ElfFile file_;
  elf::Layout layout_;
  Kind kind_ = Kind::ordinary;
  DwarfFile* supplement_ = nullptr;
  std::atomic<const Bytes*> contents_[section_count] = {};
  std::atomic<const Bytes*> loc_{nullptr};
  std::atomic<const Bytes*> loclists_{nullptr};
  std::atomic<const Bytes*> types_{nullptr};
  /// As `sparse_names` lists them; null for one that is whole.
  std::array<elf::SparseSection*, 4> sparse_ = {};
  Lazy<dwarf::DebugSections> sections_;
  Lazy<TypeUnits*> type_units_;
  /// By the number of bits in the last offset that is asked for.
  LazyMap<std::span<const uint64_t>, 1> unit_offsets_;
  LazyMap<dwarf::Unit> units_;
  LazyMap<dwarf::Abbreviations> abbreviations_;
  LazyMap<std::span<const Branch>> branches_;
  std::atomic<uint64_t> abbreviation_bytes_read_{0};
};

}  // namespace unspool::symbolize
