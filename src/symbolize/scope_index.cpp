#include "symbolize/scope_index.hpp"

#include "dwarf/entry_cursor.hpp"
#include "dwarf/range_lists.hpp"

namespace unspool::symbolize {
namespace {

using dwarf::Attribute;
using dwarf::EntryCursor;
using dwarf::Tag;
using dwarf::Value;

/// Real chains have three links: an inlined call, the definition, the declaration.
constexpr int max_origin_links = 16;

/// Reads the entry at the cursor, and adds its ranges under its offset.
Status add_ranges(const dwarf::Unit& unit, EntryCursor& cursor, const dwarf::Abbreviation& entry,
                  dwarf::RangeReader& reader, RangeIndex::Builder& ranges) {
  dwarf::CodeAttributes attributes;
  cursor.read(entry, [&](Attribute attribute, Value value) { attributes.take(attribute, value); });
  const auto offset = static_cast<uint32_t>(cursor.offset());
  return reader.read(unit, attributes,
                     [&](AddressRange range) { return ranges.add(range, offset); });
}

/// Fills in a name that `scope` lacks, or notes the entry that it inherits from.
void take_name(const dwarf::Unit& unit, Attribute attribute, Value value, Scope& scope,
               Value& origin) {
  const auto fill = [&](const char*& name) {
    if (name != nullptr) return;
    if (const std::string_view text = unit.string(value); !text.empty()) name = text.data();
  };
  using enum Attribute;
  if (attribute == name) fill(scope.name);
  if (attribute == linkage_name || attribute == mips_linkage_name) fill(scope.linkage_name);
  if (attribute == abstract_origin || attribute == specification) origin = value;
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

Result<const RangeIndex::Entry*> ScopeIndex::find_function(FileAddress address) {
  UNSPOOL_TRY(outer, outer_functions_.get(file_->arena(), [this](Functions& functions) {
    return read_functions(functions, false);
  }));
  const RangeIndex::Entry* found = outer->ranges.find(address);
  if (found != nullptr || outer->is_complete) return found;
  UNSPOOL_TRY(all, all_functions_.get(file_->arena(), [this](Functions& functions) {
    return read_functions(functions, true);
  }));
  return all->ranges.find(address);
}

Status ScopeIndex::read_inherited_names(Value origin, Scope& scope) {
  DwarfFile* file = file_;
  const dwarf::Unit* unit = unit_;
  for (int link = 0; link < max_origin_links; ++link) {
    const auto target = unit->reference(origin);
    if (!target || (scope.name != nullptr && scope.linkage_name != nullptr)) break;
    if (target->in_supplement) file = file->supplement();
    if (file == nullptr) break;
    if (target->in_supplement || !unit->contains(target->offset)) {
      if (file->is_split()) break;  // Another split unit cannot be read without its skeleton.
      UNSPOOL_TRY(other, file->unit_containing(target->offset));
      unit = other;
    }
    EntryCursor cursor(*unit, static_cast<dwarf::UnitOffset>(target->offset - unit->header.offset));
    const dwarf::Abbreviation* entry = cursor.next();
    if (entry == nullptr) return dwarf::corrupt_entries;
    origin = {};
    cursor.read(*entry, [&](Attribute attribute, Value value) {
      take_name(*unit, attribute, value, scope, origin);
    });
  }
  return {};
}

Status ScopeIndex::read_scope(dwarf::UnitOffset offset, Scope& scope) {
  EntryCursor cursor(*unit_, offset);
  const dwarf::Abbreviation* own = cursor.next();
  if (own == nullptr) return dwarf::corrupt_entries;
  scope.may_be_mangled = !unit_->is_c;
  Value origin;
  cursor.read(*own, [&](Attribute attribute, Value value) {
    take_name(*unit_, attribute, value, scope, origin);
    const auto number = static_cast<uint32_t>(value.number);
    if (attribute == Attribute::call_file) scope.call_file = number;
    if (attribute == Attribute::call_line) scope.call_line = number;
    if (attribute == Attribute::call_column) scope.call_column = number;
    if (attribute == Attribute::gnu_discriminator) scope.call_discriminator = number;
  });
  UNSPOOL_CHECK(file_->tolerate(read_inherited_names(origin, scope)));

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
  return calls.build(file_->arena(), scope.calls);
}

Result<const Scope*> ScopeIndex::find(FileAddress address) {
  UNSPOOL_TRY(entry, find_function(address));
  const Scope* innermost = nullptr;
  for (size_t depth = 0; entry != nullptr && depth <= max_inline_depth; ++depth) {
    UNSPOOL_TRY(scope, scopes_.get(file_->arena(), entry->value, [&](Scope& fresh) {
      fresh.caller = innermost;
      return read_scope(dwarf::UnitOffset{entry->value}, fresh);
    }));
    innermost = scope;
    entry = scope->calls.find(address);
  }
  return innermost;
}

}  // namespace unspool::symbolize
