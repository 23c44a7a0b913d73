#pragma once

#include <optional>
#include <string_view>

#include "base/address.hpp"
#include "dwarf/abbreviations.hpp"
#include "dwarf/debug_sections.hpp"

// The units of .debug_info. Each is a tree of *entries* that describes the functions, types and
// variables of one compiled file. Everything here is thread-safe and signal-safe.

namespace unspool::dwarf {

/// An offset from the start of a unit's header.
enum class UnitOffset : uint32_t {};

inline constexpr Error corrupt_entries{ErrorKind::malformed, "corrupt entries in .debug_info"};

struct UnitHeader {
  /// In .debug_info.
  uint64_t offset = 0;
  /// The whole unit, header included.
  Bytes bytes;
  Encoding encoding;
  UnitType type = UnitType::compile;
  uint64_t abbreviations_offset = 0;
  UnitOffset root{};
  /// What ties a skeleton to its split unit.
  uint64_t dwo_id = 0;
  /// Of a unit that holds one type: what other units know that by, and its entry.
  uint64_t signature = 0;
  UnitOffset type_entry{};

  static Result<UnitHeader> parse(const DebugSections& sections, uint64_t offset);

  bool holds_types() const { return type == UnitType::type || type == UnitType::split_type; }
};

/// Where the unit after the one at `offset` starts; nothing if its length is out of bounds.
std::optional<uint64_t> next_unit_offset(const DebugSections& sections, uint64_t offset);

/// The attributes that say which addresses an entry covers.
struct CodeAttributes {
  Value low_pc;
  Value high_pc;
  Value ranges;

  void take(Attribute attribute, Value value) {
    if (attribute == Attribute::low_pc) low_pc = value;
    if (attribute == Attribute::high_pc) high_pc = value;
    if (attribute == Attribute::ranges) ranges = value;
  }
};

/// Where a reference leads.
struct Reference {
  /// In .debug_info.
  uint64_t offset;
  bool in_supplement;
};

/// A unit with the attributes of its root entry, against which its values are resolved.
struct Unit {
  const DebugSections* sections = nullptr;
  const Abbreviations* abbreviations = nullptr;
  UnitHeader header;

  Tag tag{};
  bool is_c = false;
  bool is_assembly = false;
  bool is_split = false;
  Value producer;
  CodeAttributes code;
  FileAddress base_address = 0;
  std::optional<uint64_t> line_program_offset;
  std::string_view directory;
  /// The .dwo file that has the rest of the unit. Not empty in a *skeleton*, the stub that
  /// `-gsplit-dwarf` leaves in the binary.
  std::string_view dwo_name;
  uint64_t addr_base = 0;
  uint64_t str_offsets_base = 0;
  /// Lower indices lead to wrong strings.
  uint64_t first_usable_string = 0;
  uint64_t rnglists_base = 0;
  uint64_t loclists_base = 0;
  /// What DW_AT_GNU_ranges_base adds to offsets in .debug_ranges: not here, but in the split unit.
  uint64_t split_ranges_base = 0;
  uint64_t ranges_base = 0;

  /// Reads the root entry. A split unit takes some of its bases from its `skeleton`.
  static Result<Unit> parse(const DebugSections& sections, const UnitHeader& header,
                            const Abbreviations& abbreviations, const Unit* skeleton = nullptr);

  /// The text that a value stands for. Terminated; empty if the value is no string or is out of
  /// bounds.
  std::string_view string(Value value) const;
  /// Nothing if the value is no block.
  std::optional<Bytes> block(Value value) const;
  std::optional<FileAddress> address(Value value) const;
  std::optional<FileAddress> indexed_address(uint64_t index) const;
  std::optional<Reference> reference(Value value) const;

  bool is_from_gcc() const { return string(producer).starts_with("GNU "); }

  bool contains(uint64_t info_offset) const {
    return info_offset - header.offset < header.bytes.size();
  }
};

}  // namespace unspool::dwarf
