#include "symbolize/variables/entry.hpp"

#include "dwarf/entry_cursor.hpp"

namespace unspool::symbolize {

using dwarf::Attribute;

Result<Entry> Entry::at(const EntryPlace& place) {
  const dwarf::Abbreviation* shape = dwarf::EntryCursor(*place.unit, place.offset).next();
  if (shape == nullptr) return dwarf::corrupt_entries;
  return Entry(place, shape->tag);
}

dwarf::Value Entry::operator[](Attribute attribute) const {
  dwarf::Value found;
  dwarf::EntryCursor cursor(unit(), place_.offset);
  cursor.read(*cursor.next(), [&](Attribute own, dwarf::Value value) {
    if (own == attribute) found = value;
  });
  return cursor.ok() ? found : dwarf::Value();
}

Result<Entry> Entry::follow(Attribute attribute) const {
  EntryPlace target = place_;
  UNSPOOL_TRY(has_moved, symbolize::follow((*this)[attribute], target));
  if (!has_moved) return Error{ErrorKind::not_found, "its type is not found"};
  return at(target);
}

Entry Entry::source_of(Attribute attribute) const {
  Entry entry = *this;
  for (int link = 0; link < max_links && !entry[attribute]; ++link) {
    Result<Entry> next = entry.follow(Attribute::abstract_origin);
    if (!next) next = entry.follow(Attribute::specification);
    if (!next) break;
    entry = *next;
  }
  return entry;
}

Entry Entry::origin() const {
  Entry entry = *this;
  for (int link = 0; link < max_links; ++link) {
    const Result<Entry> next = entry.follow(Attribute::abstract_origin);
    if (!next) break;
    entry = *next;
  }
  return entry;
}

std::string_view Entry::scope_name() const {
  const Result<EntryPlace> parent =
      parent_of(follow(Attribute::specification).value_or(*this).place_);
  const Result<Entry> scope = parent ? at(*parent) : parent.error();
  return scope ? scope->name() : "";
}

Status Entry::for_each_child(FunctionRef<Status(const Entry&)> visit) const {
  dwarf::EntryCursor cursor(unit(), place_.offset);
  cursor.skip(*cursor.next());
  while (const dwarf::Abbreviation* child = cursor.next()) {
    UNSPOOL_CHECK(visit({{place_.file, place_.unit, cursor.offset()}, child->tag}));
    cursor.skip(*child);
    cursor.skip_children(*child);
  }
  return cursor.ok() ? Status() : dwarf::corrupt_entries;
}

}  // namespace unspool::symbolize
