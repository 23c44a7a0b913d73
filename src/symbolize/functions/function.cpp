#include "symbolize/functions/function.hpp"

#include "dwarf/entry_cursor.hpp"
#include "dwarf/range_lists.hpp"
#include "symbolize/names/function_names.hpp"

namespace unspool::symbolize {
namespace {

using dwarf::Attribute;
using dwarf::EntryCursor;
using dwarf::Tag;
using dwarf::UnitOffset;
using dwarf::Value;

bool promises_all_tail_calls(Attribute attribute) {
  using enum Attribute;
  return (attribute >= call_all_calls && attribute <= call_all_tail_calls) ||
         (attribute >= gnu_all_tail_call_sites && attribute <= gnu_all_source_call_sites);
}

/// Calls `visit(cursor, abbreviation)`, which must read or skip the entry, for all that lies in a
/// function, except other functions. Stops when that fails.
template <class Visit>
Status for_each_entry_in(const EntryPlace& function, const Visit& visit) {
  EntryCursor cursor(*function.unit, function.offset);
  if (const dwarf::Abbreviation* own = cursor.next()) cursor.skip(*own);
  while (const dwarf::Abbreviation* entry = cursor.next()) {
    if (entry->tag != Tag::subprogram) {
      UNSPOOL_CHECK(visit(cursor, *entry));
      continue;
    }
    cursor.skip(*entry);
    cursor.skip_children(*entry);
  }
  return cursor.ok() ? Status() : dwarf::corrupt_entries;
}

using CallSites = ScratchVector<CallSite, 64>;

Status list_call_sites(const EntryPlace& function, CallSites& sites) {
  return for_each_entry_in(function, [&](EntryCursor& cursor, const auto& entry) -> Status {
    if (entry.tag != Tag::call_site && entry.tag != Tag::gnu_call_site) {
      cursor.skip(entry);
      return {};
    }
    CallSite site{.target = function, .entry = cursor.offset()};
    Value after;
    Value instruction;
    Value origin;
    cursor.read(entry, [&](Attribute attribute, Value value) {
      using enum Attribute;
      if (attribute == call_return_pc || attribute == low_pc) after = value;
      if (attribute == call_pc) instruction = value;
      if (attribute == call_origin || attribute == abstract_origin) origin = value;
      if (attribute == call_tail_call || attribute == gnu_tail_call)
        site.is_tail_call = value.is_set_flag();
    });
    cursor.skip_children(entry);
    const dwarf::Unit& unit = *function.unit;
    site.address = unit.address(after).value_or(unit.address(instruction).value_or(0) + 1);
    const Result<bool> has_target = follow(origin, site.target);
    if (!has_target && is_transient(has_target.error())) return has_target.error();
    if (!has_target.value_or(false)) site.target = {};
    return sites.push_back(site) ? Status() : out_of_memory;
  });
}

struct InlinedCall {
  UnitOffset entry;
  size_t depth;
};
using InlinedCalls = ScratchVector<InlinedCall, 64>;

Status list_inlined_calls(const EntryPlace& function, InlinedCalls& calls) {
  return for_each_entry_in(function, [&](EntryCursor& cursor, const auto& entry) -> Status {
    const InlinedCall call{cursor.offset(), cursor.depth() - (entry.has_children ? 1 : 0)};
    cursor.skip(entry);
    return entry.tag != Tag::inlined_subroutine || calls.push_back(call) ? Status() : out_of_memory;
  });
}

/// The innermost scope of a folded function. Its entries have no addresses left, but if they nest
/// as those of the kept function do, each stands for the one in the same position there. Null if
/// they do not.
Result<const Scope*> find_twin_scope(const Function& function, FileAddress address) {
  InlinedCalls own;
  InlinedCalls kept;
  UNSPOOL_CHECK(list_inlined_calls(function.entry.place, own));
  UNSPOOL_TRY(twin, function.scopes->scope_of(function.entry.place.offset, nullptr));
  if (own.size() == 0) return twin;
  UNSPOOL_CHECK(list_inlined_calls(function.kept->entry.place, kept));
  if (!std::ranges::equal(own.span(), kept.span(), {}, &InlinedCall::depth, &InlinedCall::depth))
    return static_cast<const Scope*>(nullptr);

  UNSPOOL_TRY(innermost,
              function.kept->scopes->find_in(function.kept->entry.place.offset, address));
  const auto is_around_address = [&](UnitOffset entry) {
    const Scope* scope = innermost;
    while (scope != nullptr && scope->entry > entry) scope = scope->caller;
    return scope != nullptr && scope->entry == entry;
  };
  for (size_t index = 0; index < kept.size(); ++index) {
    if (!is_around_address(kept.span()[index].entry)) continue;
    UNSPOOL_TRY(inner, function.scopes->scope_of(own.span()[index].entry, twin));
    twin = inner;
  }
  return twin;
}

}  // namespace

Result<FunctionEntry> FunctionEntry::read(const EntryPlace& place, AddressRange code) {
  constexpr Error no_function{ErrorKind::not_found, "the entry is not a function's"};
  if (place.unit == nullptr) return no_function;
  EntryCursor cursor(*place.unit, place.offset);
  const dwarf::Abbreviation* own = cursor.next();
  if (own == nullptr || own->tag != Tag::subprogram) return no_function;

  FunctionEntry entry{.place = place, .is_definition = true, .was_compiled = own->has_code};
  dwarf::CodeAttributes ranges;
  cursor.read(*own, [&](Attribute attribute, Value value) {
    ranges.take(attribute, value);
    if (attribute == Attribute::declaration) entry.is_definition = !value.is_set_flag();
    if (attribute == Attribute::inline_kind) entry.is_abstract = true;
    if (promises_all_tail_calls(attribute)) entry.lists_all_tail_calls = value.is_set_flag();
  });
  UNSPOOL_CHECK(dwarf::RangeReader(code).read(*place.unit, ranges, [&](AddressRange range) {
    entry.start = entry.start.value_or(range.start);
    return Status();
  }));

  if (ranges.high_pc && !place.unit->address(ranges.high_pc)) entry.size = ranges.high_pc.number;

  EntryNames names;
  UNSPOOL_CHECK(names.read(place, EntryNames::Reach::declaration));
  entry.declaration = names.last.id();
  entry.is_external = names.is_external;
  if (names.name != nullptr) entry.name = names.name;
  if (names.linkage_name != nullptr) entry.name = names.linkage_name;
  return entry;
}

bool FunctionEntry::goes_by(std::string_view symbol) const {
  return !name.empty() &&
         (are_one_function(name, symbol) || (!is_external && name == bare_identifier(symbol)));
}

Result<std::span<const CallSite>> read_call_sites(const Function& function, Arena& arena) {
  if (!function.has_dwarf()) return std::span<const CallSite>();
  CallSites sites;
  UNSPOOL_CHECK(list_call_sites(function.entry.place, sites));
  if (function.kept != nullptr) {
    // The same code makes the same calls, though under other names.
    CallSites kept;
    UNSPOOL_CHECK(list_call_sites(function.kept->entry.place, kept));
    if (!std::ranges::equal(sites.span(), kept.span(), {}, &CallSite::is_tail_call,
                            &CallSite::is_tail_call)) {
      return Error{ErrorKind::mismatch, "the folded functions' calls differ"};
    }
    for (size_t index = 0; index < kept.size(); ++index)
      sites.span()[index].address = kept.span()[index].address;
  }
  UNSPOOL_TRY(copy, arena.copy(sites.span()));
  return std::span<const CallSite>(copy);
}

Result<SourceLocation> locate_in(const Function& function, FileAddress address) {
  if (!function.has_dwarf()) return SourceLocation();
  const FunctionEntry& entry = function.entry;
  SourceLocation location{.scopes = function.scopes, .lines = function.lines};
  if (entry.was_compiled) {
    UNSPOOL_TRY(scope, function.kept != nullptr
                           ? find_twin_scope(function, address)
                           : function.scopes->find_in(entry.place.offset, address));
    location.scope = scope;
  }
  const bool knows_inlined_calls = location.scope != nullptr;
  if (!knows_inlined_calls) {
    UNSPOOL_TRY(scope, function.scopes->scope_of(entry.place.offset, nullptr));
    location.scope = scope;
  }
  if (function.lines == nullptr) return location;
  if (!function.is_shared) {
    location.row = function.lines->find(address);
    return location;
  }
  EntryNames innermost;
  UNSPOOL_CHECK(innermost.read({entry.place.file, entry.place.unit, location.scope->entry},
                               EntryNames::Reach::declaration));
  UNSPOOL_CHECK(borrow_declared_place(innermost, *entry.place.unit));
  if (knows_inlined_calls)
    location.row = function.lines->find(address, innermost.file, innermost.line);
  if (!location.row && innermost.file) location.row = {.file = *innermost.file, .line = 0};
  return location;
}

}  // namespace unspool::symbolize
