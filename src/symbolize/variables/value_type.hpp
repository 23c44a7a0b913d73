#pragma once

#include "symbolize/variables/entry.hpp"

// The types of variables, as far as showing a value takes. Thread-safe and signal-safe.

namespace unspool::symbolize {

/// A type without its typedefs and qualifiers.
struct ValueType {
  enum class Kind : uint8_t {
    /// One whose contents are not shown, such as a union.
    opaque,
    boolean,
    character,
    integer,
    real,
    enumeration,
    pointer,
    reference,
    /// A struct or class. If it is only declared, it has no size.
    record,
    /// Of one dimension.
    array,
  };

  /// The type of a variable or member, of an array's items, or that which a pointer points to.
  static Result<ValueType> of(const Entry& owner);
  static Result<ValueType> described_by(Entry type);

  bool is_scalar() const { return kind != Kind::opaque && kind < Kind::record; }
  /// For an enumeration: the name of the constant that has these bits; empty if none has.
  std::string_view name_of(uint64_t bits) const;

  Kind kind = Kind::opaque;
  bool is_signed = false;
  /// 0 if unknown.
  uint64_t size = 0;
  Entry entry;
};

/// Of one of the children of an array's type; 0 if it is not a constant.
uint64_t item_count(const Entry& dimension);

/// A data member of a record, or of one of its bases.
struct Member {
  /// Empty for an anonymous struct or union.
  std::string_view name;
  ValueType type;
  uint64_t offset = 0;
  /// Of a bit-field: how far into the byte at `offset` it starts, and its width. Otherwise 0.
  uint8_t first_bit = 0;
  uint8_t bit_count = 0;
};

/// Visits the members that take up room, bar those of virtual bases, until `visit` returns false.
void for_each_member(const ValueType& record, FunctionRef<bool(const Member&)> visit);

}  // namespace unspool::symbolize
