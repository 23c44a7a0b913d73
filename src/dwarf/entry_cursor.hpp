#pragma once

#include "dwarf/unit.hpp"

namespace unspool::dwarf {

/// Walks one entry of .debug_info and its descendants in order. After each `next`, call `read` or
/// `skip`, and then `skip_children` or `jump_over_children` if the children are of no interest.
/// Signal-safe.
class EntryCursor {
 public:
  EntryCursor(const Unit& unit, UnitOffset entry)
      : in_(unit.sections->reader(unit.header.bytes, static_cast<uint64_t>(entry))),
        abbreviations_(*unit.abbreviations),
        encoding_(unit.header.encoding) {}

  bool ok() const { return in_.ok(); }
  /// Of the entry that `next` last returned.
  UnitOffset offset() const { return static_cast<UnitOffset>(offset_); }
  /// Of the first byte not yet read.
  UnitOffset position() const { return static_cast<UnitOffset>(in_.offset()); }
  /// How many entries are open, that one included if it has children.
  size_t depth() const { return depth_; }

  /// Moves to the next entry, and gives its shape. Null after the last descendant, and at damage.
  [[gnu::always_inline]] const Abbreviation* next() { return next_below(0); }

  /// Calls `visit(Attribute, Value)` for each attribute.
  template <class Visit>
  void read(const Abbreviation& entry, Visit visit) {
    ByteReader list = abbreviations_.specifications(entry);
    for (Specification next; (next = Specification::read(list)).form != Form::none;) {
      Value value = read_value(in_, next.form, encoding_);
      value.number |= next.implicit_value;
      if (next.attribute == Attribute::sibling && value.form >= Form::ref1 &&
          value.form <= Form::ref_udata) {
        sibling_ = value.number;
      }
      visit(next.attribute, value);
    }
  }

  [[gnu::always_inline]] void skip(const Abbreviation& entry) {
    if (entry.size == Abbreviation::variable_size || entry.has_sibling != entry.ends_with_sibling) {
      read(entry, [](Attribute, Value) {});
    } else if (entry.has_sibling) {
      in_.skip(entry.size - 4U);
      sibling_ = in_.u32();
    } else {
      in_.skip(entry.size);
    }
  }

  /// Moves past the entry's children if DW_AT_sibling says where they end.
  bool jump_over_children(const Abbreviation& entry) {
    if (!entry.has_children || !entry.has_sibling || sibling_ <= in_.offset()) return false;
    in_.seek(sibling_);
    --depth_;
    return true;
  }

  void skip_children(const Abbreviation& entry) {
    if (!entry.has_children || jump_over_children(entry)) return;
    const size_t depth = depth_ - 1;
    while (const Abbreviation* child = next_below(depth)) {
      skip(*child);
      jump_over_children(*child);
    }
  }

 private:
  /// The next entry that is nested in more than `depth` others, or the very first.
  [[gnu::always_inline]] const Abbreviation* next_below(size_t depth) {
    while (depth_ > depth || offset_ == 0) {
      // Some producers leave out the last terminators of a unit.
      if (in_.at_end()) break;
      offset_ = in_.offset();
      const uint64_t code = in_.uleb128();
      if (code == 0) {
        if (depth_ == 0) break;
        --depth_;
        continue;
      }
      const Abbreviation* entry = abbreviations_.find(code);
      if (entry == nullptr) [[unlikely]] {
        in_.fail();
        break;
      }
      depth_ += entry->has_children ? 1 : 0;
      return entry;
    }
    return nullptr;
  }

  ByteReader in_;
  Abbreviations abbreviations_;
  Encoding encoding_;
  size_t offset_ = 0;
  size_t depth_ = 0;
  uint64_t sibling_ = 0;
};

}  // namespace unspool::dwarf
