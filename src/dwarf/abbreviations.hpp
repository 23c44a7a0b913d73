#pragma once

#include <span>

#include "base/arena.hpp"
#include "dwarf/forms.hpp"

namespace unspool::dwarf {

/// The tag and list of attributes that entries of .debug_info with one code share, and what is
/// needed to step over such entries quickly.
struct Abbreviation {
  static constexpr uint16_t variable_size = UINT16_MAX;

  uint32_t code;
  /// Where its attribute specifications start in the table.
  uint32_t specifications;
  Tag tag;
  /// The size of all its attributes.
  uint16_t size;
  bool has_children;
  /// Whether it has DW_AT_low_pc or DW_AT_ranges.
  bool has_code;
  bool has_sibling;
  /// Whether the last four bytes are DW_AT_sibling, as gcc has it.
  bool ends_with_sibling;
};

/// One attribute of an abbreviation.
struct Specification {
  Attribute attribute;
  Form form;
  uint64_t implicit_value;

  /// Reads the next one. Its form is `Form::none` at the end of the list.
  [[gnu::always_inline]] static Specification read(ByteReader& in) {
    const Attribute attribute{in.uleb128()};
    const Form form{in.uleb128()};
    return {attribute, form,
            form == Form::implicit_const ? static_cast<uint64_t>(in.sleb128()) : 0};
  }
};

/// A table of .debug_abbrev. Thread-safe and signal-safe.
class Abbreviations {
 public:
  static constexpr size_t max_count = size_t{1} << 20;
  static constexpr size_t max_attributes = 256;

  /// `table` runs from the table's start to the end of the section.
  static Result<Abbreviations> parse(Bytes table, Encoding encoding, Arena& arena);

  size_t size_in_bytes() const { return table_.size(); }

  /// Null for an unknown code.
  const Abbreviation* find(uint64_t code) const {
    // Producers count from 1.
    if (code - 1 < entries_.size() && entries_[code - 1].code == code) [[likely]]
      return &entries_[code - 1];
    return search(code);
  }

  ByteReader specifications(const Abbreviation& abbreviation) const {
    return ByteReader(table_.subspan(abbreviation.specifications));
  }

 private:
  const Abbreviation* search(uint64_t code) const;

  Bytes table_;
  std::span<const Abbreviation> entries_;
};

}  // namespace unspool::dwarf
