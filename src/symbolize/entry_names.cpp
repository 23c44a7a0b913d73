#include "symbolize/entry_names.hpp"

#include "base/scratch_vector.hpp"
#include "dwarf/entry_cursor.hpp"

namespace unspool::symbolize {
namespace {

using dwarf::Attribute;
using dwarf::EntryCursor;
using dwarf::Tag;
using dwarf::UnitOffset;
using dwarf::Value;

/// Real chains have three links: an inlined call, the definition, the declaration.
constexpr int max_origin_links = 16;
constexpr size_t max_enclosing_scopes = 32;
constexpr size_t max_qualified_size = size_t{64} << 10;

/// Empty for an entry that adds nothing to a name, such as a block.
std::string_view scope_name(const EntryNames& scope, std::string_view member) {
  const bool is_type = scope.tag == Tag::class_type || scope.tag == Tag::structure_type ||
                       scope.tag == Tag::union_type;
  if (!is_type && scope.tag != Tag::name_space && scope.tag != Tag::subprogram) return {};
  if (scope.name != nullptr) return scope.name;
  if (is_type) return member.starts_with("operator()") ? "{lambda}" : "{unnamed type}";
  return scope.tag == Tag::name_space ? "(anonymous namespace)" : "";
}

}  // namespace

Result<EntryPlace> parent_of(const EntryPlace& child) {
  const dwarf::Unit& unit = *child.unit;
  UnitOffset parent = unit.header.root;
  for (size_t depth = 0; depth < max_enclosing_scopes; ++depth) {
    UNSPOOL_TRY(branches, child.file->branches_of(unit, parent));
    const auto after = std::ranges::upper_bound(branches, child.offset, {}, &Branch::start);
    if (after == branches.begin() || after[-1].start == child.offset ||
        after[-1].end <= child.offset) {
      return EntryPlace{child.file, &unit, parent};
    }
    parent = after[-1].start;
  }
  return EntryPlace{child.file, &unit, unit.header.root};
}

Result<bool> follow(Value reference, EntryPlace& entry) {
  if (reference.form == dwarf::Form::ref_sig8) {
    UNSPOOL_TRY(unit, entry.file->type_unit(reference.number));
    entry = {entry.file, unit, unit->header.type_entry};
    return true;
  }
  const auto target = entry.unit->reference(reference);
  if (!target) return false;
  if (target->in_supplement) entry.file = entry.file->supplement();
  if (entry.file == nullptr) return false;
  if (target->in_supplement || !entry.unit->contains(target->offset)) {
    // Another split unit cannot be read without its skeleton.
    if (entry.file->is_split()) return false;
    UNSPOOL_TRY(other, entry.file->unit_containing(target->offset));
    entry.unit = other;
  }
  entry.offset = static_cast<UnitOffset>(target->offset - entry.unit->header.offset);
  return true;
}

Status EntryNames::read(EntryPlace entry, Reach reach) {
  const dwarf::Unit* first_unit = entry.unit;
  for (int link = 0; link <= max_origin_links; ++link) {
    EntryCursor cursor(*entry.unit, entry.offset);
    const dwarf::Abbreviation* abbreviation = cursor.next();
    if (abbreviation == nullptr) return dwarf::corrupt_entries;
    last = entry;
    tag = abbreviation->tag;
    Value origin;
    cursor.read(*abbreviation, [&](Attribute attribute, Value value) {
      const auto fill = [&](const char*& missing) {
        if (missing != nullptr) return;
        const std::string_view text = entry.unit->string(value);
        if (!text.empty()) missing = text.data();
      };
      if (attribute == Attribute::name) fill(name);
      if (attribute == Attribute::linkage_name || attribute == Attribute::mips_linkage_name) {
        fill(linkage_name);
      }
      if (attribute == Attribute::external) is_external = true;
      if (attribute == Attribute::decl_line && line == 0)
        line = static_cast<uint32_t>(value.number);
      if (attribute == Attribute::decl_file && !file && entry.unit == first_unit)
        file = static_cast<uint32_t>(value.number);
      if (attribute == Attribute::abstract_origin || attribute == Attribute::specification) {
        origin = value;
      }
    });
    if (reach == Reach::both_names && name != nullptr && linkage_name != nullptr) break;
    UNSPOOL_TRY(has_moved, follow(origin, entry));
    if (!has_moved) break;
  }
  return {};
}

Status borrow_declared_place(EntryNames& function, const dwarf::Unit& unit) {
  if (function.line != 0) return {};
  UNSPOOL_TRY(parent, parent_of(function.last));
  EntryNames type;
  UNSPOOL_CHECK(type.read(parent, EntryNames::Reach::declaration));
  function.line = type.line;
  if (parent.unit == &unit) function.file = type.file;
  return {};
}

Result<const char*> qualified_name(const EntryNames& function) {
  constexpr std::string_view separator = "::";
  ScratchVector<std::string_view, max_enclosing_scopes + 1> parts;  // Innermost first.
  if (!parts.push_back(function.name)) return out_of_memory;
  size_t size = parts.span().back().size();
  EntryPlace inner = function.last;
  for (size_t depth = 0; depth < max_enclosing_scopes; ++depth) {
    UNSPOOL_TRY(parent, parent_of(inner));
    if (parent.offset == parent.unit->header.root) break;
    EntryNames scope;
    UNSPOOL_CHECK(scope.read(parent, EntryNames::Reach::declaration));
    inner = scope.last;
    const std::string_view part = scope_name(scope, parts.span().back());
    if (part.empty()) continue;
    size += separator.size() + part.size();
    if (size > max_qualified_size) break;
    if (!parts.push_back(part)) return out_of_memory;
  }
  if (parts.size() == 1 || size > max_qualified_size) return static_cast<const char*>(nullptr);

  UNSPOOL_TRY(text, function.last.file->arena().array<char>(size + 1));
  char* end = text.data();
  for (size_t left = parts.size(); left > 0; --left) {
    end = std::ranges::copy(parts.span()[left - 1], end).out;
    if (left > 1) end = std::ranges::copy(separator, end).out;
  }
  *end = '\0';
  return static_cast<const char*>(text.data());
}

}  // namespace unspool::symbolize
