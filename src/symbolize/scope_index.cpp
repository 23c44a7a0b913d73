#include "symbolize/scope_index.hpp"

#include "dwarf/entry_cursor.hpp"
#include "dwarf/range_lists.hpp"
#include "symbolize/entry_names.hpp"

namespace unspool::symbolize {
namespace {

using dwarf::Attribute;
using dwarf::EntryCursor;
using dwarf::Tag;
using dwarf::Value;

/// Reads the entry at the cursor, and adds its ranges under its offset.
Status add_ranges(const dwarf::Unit& unit, EntryCursor& cursor, const dwarf::Abbreviation& entry,
                  dwarf::RangeReader& reader, RangeIndex::Builder& ranges) {
  dwarf::CodeAttributes attributes;
  cursor.read(entry, [&](Attribute attribute, Value value) { attributes.take(attribute, value); });
  const auto offset = static_cast<uint32_t>(cursor.offset());
  return reader.read(unit, attributes,
                     [&](AddressRange range) { return ranges.add(range, offset); });
}

}  // namespace

Status ScopeIndex::read_functions(Functions& functions, bool look_everywhere) {
  RangeIndex::Builder ranges;
  dwarf::RangeReader reader(code_);
  EntryCursor cursor(*unit_, unit_->header.root);
  if (const dwarf::Abbreviation* root = cursor.next()) cursor.skip(*root);
  while (const dwarf::Abbreviation* entry = cursor.next()) {
    if (entry->tag == Tag::subprogram && entry->has_code) {
      UNSPOOL_CHECK(file_->tolerate(add_ranges(*unit_, cursor, *entry, reader, ranges)));
    } else {
      cursor.skip(*entry);
    }
    if (look_everywhere || entry->tag == Tag::name_space || entry->tag == Tag::module) continue;
    if (cursor.jump_over_children(*entry)) functions.is_complete = false;
  }
  if (!cursor.ok()) UNSPOOL_CHECK(file_->tolerate(dwarf::corrupt_entries));
  return ranges.build(file_->arena(), functions.ranges);
}

Result<const RangeIndex*> ScopeIndex::functions_for(FileAddress address) {
  UNSPOOL_TRY(outer, outer_functions_.get(file_->arena(), [this](Functions& functions) {
    return read_functions(functions, false);
  }));
  if (outer->is_complete || outer->ranges.find(address) != nullptr) return &outer->ranges;
  return all_functions();
}

Result<const RangeIndex*> ScopeIndex::all_functions() {
  UNSPOOL_TRY(all, all_functions_.get(file_->arena(), [this](Functions& functions) {
    return read_functions(functions, true);
  }));
  return &all->ranges;
}

Status ScopeIndex::read_names(dwarf::UnitOffset entry, Scope& scope) {
  EntryNames names;
  const Status status = names.read({file_, unit_, entry}, EntryNames::Reach::both_names);
  scope.name = names.name;
  scope.linkage_name = names.linkage_name;
  UNSPOOL_CHECK(status);

  // gcc gives a C++ function with internal linkage no linkage name, and an inlined one has no
  // symbol either. An external one without a linkage name is extern "C".
  if (scope.caller == nullptr || names.name == nullptr || names.linkage_name != nullptr ||
      names.is_external || names.last.unit->is_c || !file_->wants_full_names()) {
    return {};
  }
  UNSPOOL_TRY(qualified, qualified_name(names));
  scope.qualified_name = qualified;
  return {};
}

Status ScopeIndex::read_scope(Scope& scope, Arena& arena) {
  EntryCursor cursor(*unit_, scope.entry);
  const dwarf::Abbreviation* own = cursor.next();
  if (own == nullptr) return dwarf::corrupt_entries;
  scope.may_be_mangled = !unit_->is_c;
  cursor.read(*own, [&](Attribute attribute, Value value) {
    const auto number = static_cast<uint32_t>(value.number);
    if (attribute == Attribute::call_file) scope.call_file = number;
    if (attribute == Attribute::call_line) scope.call_line = number;
    if (attribute == Attribute::call_column) scope.call_column = number;
    if (attribute == Attribute::gnu_discriminator) scope.call_discriminator = number;
  });
  UNSPOOL_CHECK(file_->tolerate(read_names(scope.entry, scope)));

  RangeIndex::Builder calls;
  dwarf::RangeReader reader(code_);
  while (const dwarf::Abbreviation* entry = cursor.next()) {
    const bool is_call = entry->tag == Tag::inlined_subroutine && entry->has_code;
    if (is_call) {
      UNSPOOL_CHECK(file_->tolerate(add_ranges(*unit_, cursor, *entry, reader, calls)));
    } else {
      cursor.skip(*entry);
    }
    if (is_call || entry->tag == Tag::subprogram || entry->tag == Tag::call_site ||
        entry->tag == Tag::gnu_call_site) {
      cursor.skip_children(*entry);
    }
  }
  return calls.build(arena, scope.calls);
}

Result<const Scope*> ScopeIndex::scope_of(dwarf::UnitOffset entry, const Scope* caller) {
  UNSPOOL_TRY(scope, scopes_.get(file_->arena(), static_cast<uint64_t>(entry), [&](Scope& fresh) {
    fresh.caller = caller;
    fresh.entry = entry;
    return read_scope(fresh, file_->arena());
  }));
  return scope;
}

Result<const Scope*> ScopeIndex::find_in(dwarf::UnitOffset function, FileAddress address) {
  UNSPOOL_TRY(innermost, scope_of(function, nullptr));
  for (size_t depth = 0; depth < max_inline_depth; ++depth) {
    const RangeIndex::Entry* call = innermost->calls.find(address);
    if (call == nullptr) break;
    UNSPOOL_TRY(inner, scope_of(dwarf::UnitOffset{call->value}, innermost));
    innermost = inner;
  }
  return innermost;
}

Result<const Scope*> ScopeIndex::find(FileAddress address) {
  UNSPOOL_TRY(functions, functions_for(address));
  const RangeIndex::Entry* function = functions->find(address);
  if (function == nullptr) return static_cast<const Scope*>(nullptr);
  return find_in(dwarf::UnitOffset{function->value}, address);
}

}  // namespace unspool::symbolize
