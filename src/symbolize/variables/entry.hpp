#pragma once

#include "base/function_ref.hpp"
#include "symbolize/entry_names.hpp"

namespace unspool::symbolize {

/// An entry of .debug_info, to be asked about one attribute at a time. Thread-safe and signal-safe.
class Entry {
 public:
  /// Real chains of origins and of typedefs are far shorter.
  static constexpr int max_links = 64;

  Entry() = default;
  static Result<Entry> at(const EntryPlace& place);

  const EntryPlace& place() const { return place_; }
  const dwarf::Unit& unit() const { return *place_.unit; }
  dwarf::Tag tag() const { return tag_; }

  /// Its own value of an attribute, if it has one.
  dwarf::Value operator[](dwarf::Attribute attribute) const;
  std::string_view name() const { return unit().string((*this)[dwarf::Attribute::name]); }
  dwarf::CodeAttributes code() const {
    using enum dwarf::Attribute;
    return {(*this)[low_pc], (*this)[high_pc], (*this)[ranges]};
  }
  /// Where a reference leads; `ErrorKind::not_found` if there is none.
  Result<Entry> follow(dwarf::Attribute attribute) const;

  /// This entry if it has the attribute, else the first of those that it is a copy or the
  /// definition of which has, else the last of them.
  Entry source_of(dwarf::Attribute attribute) const;
  /// The pattern that this is a copy of, as an inlined call is; else itself.
  Entry origin() const;

  /// The name of the namespace or type that it is declared in.
  std::string_view scope_name() const;

  /// Stops when `visit` fails.
  Status for_each_child(FunctionRef<Status(const Entry&)> visit) const;

 private:
  Entry(const EntryPlace& place, dwarf::Tag tag) : place_(place), tag_(tag) {}

  EntryPlace place_;
  dwarf::Tag tag_{};
};

}  // namespace unspool::symbolize
