#include "symbolize/functions/shared_code.hpp"

#include "base/equal_span.hpp"
#include "base/text.hpp"
#include "dwarf/entry_cursor.hpp"
#include "symbolize/names/demangle.hpp"
#include "symbolize/names/function_names.hpp"

namespace unspool::symbolize {
namespace {

/// Libraries give most functions several names. These are the usual marks of the further ones.
bool looks_like_alias(std::string_view name, const elf::SymbolEntry& symbol) {
  return !is_mangled(name) && (symbol.binding == STB_WEAK || name.starts_with('_') ||
                               name.find('@') != std::string_view::npos);
}

/// The symbols at one address that may each be a function of its own.
class Names {
 public:
  struct Name {
    std::string_view text;
    uint64_t hash;
    bool looks_like_alias;
    bool is_taken = false;
  };

  Status read(FunctionSymbols& symbols, FileAddress start, bool skips_aliases) {
    bool has_memory = true;
    symbols.for_each_at(start, [&](std::string_view text, const elf::SymbolEntry& symbol) {
      has_weak_ |= symbol.binding == STB_WEAK;
      const Name name{text, hash_function_name(text), looks_like_alias(text, symbol)};
      if (!text.empty() && names_.size() < max_sharers && !(skips_aliases && name.looks_like_alias))
        has_memory = has_memory && names_.push_back(name);
    });
    const std::span<Name> all = names_.span();
    std::ranges::sort(all, {},
                      [](const Name& name) { return std::pair(name.hash, name.text.data()); });
    // Variants of one name are one function. The very same name twice is that of two static ones.
    const Name* first = nullptr;
    for (Name& name : all) {
      if (first == nullptr || first->hash != name.hash) first = &name;
      name.is_taken = name.text != first->text;
      left_ += name.is_taken ? 0 : 1;
    }
    return has_memory ? Status() : out_of_memory;
  }

  size_t left() const { return left_; }
  bool has_weak() const { return has_weak_; }
  std::span<const Name> all() { return names_.span(); }

  /// Empty if no symbol that is left stands for this one.
  std::string_view take(std::string_view symbol) {
    return take_if(equal_span(names_.span(), hash_function_name(symbol), &Name::hash),
                   [&](std::string_view text) { return are_one_function(symbol, text); });
  }

  std::string_view take(const FunctionEntry& entry) {
    const std::string_view symbol = take(entry.name);
    if (!symbol.empty() || entry.is_external || is_mangled(entry.name)) return symbol;
    return take_if(names_.span(), [&](std::string_view text) { return entry.goes_by(text); });
  }

  /// gcc names a template's instance or an operator that has internal linkage as the source does,
  /// which tells only what kind of symbol it has. Takes one of that kind if any is left, and
  /// returns whether there is one at all.
  bool take_one_like(const FunctionEntry& entry) {
    const std::string_view stem = first_chars(entry.name, entry.name.find('<'));
    const bool is_operator = entry.name.starts_with("operator");
    if (entry.is_external || (!is_operator && stem.size() == entry.name.size())) return false;
    const auto is_like = [&](std::string_view text) {
      return is_operator ? is_mangled(text)
                         : bare_identifier(text) == stem || text.starts_with("_ZZ");
    };
    return !take_if(names_.span(), is_like).empty() ||
           std::ranges::any_of(names_.span(), is_like, &Name::text);
  }

 private:
  std::string_view take_if(std::span<Name> names, FunctionRef<bool(std::string_view)> is_wanted) {
    for (Name& name : names) {
      if (name.is_taken || !is_wanted(name.text)) continue;
      name.is_taken = true;
      --left_;
      return name.text;
    }
    return "";
  }

  ScratchVector<Name, 16> names_;
  size_t left_ = 0;
  bool has_weak_ = false;
};

/// Several symbols at one address may also be names of one function, so each is matched with a
/// definition of its own in the DWARF.
class Search {
 public:
  Search(FunctionSources& sources, const Function& first) : sources_(sources), first_(first) {}

  Result<std::span<Function>> run(const SourceLocation& location) {
    const bool has_dwarf = first_.has_dwarf();
    UNSPOOL_CHECK(names_.read(sources_.symbols, first_.start,
                              !has_dwarf || sources_.linker == Linker::other));
    const bool has_several_names = names_.left() > 1;
    const std::string_view symbol =
        has_dwarf ? names_.take(first_.entry) : names_.take(first_.symbol);
    if (has_dwarf) first_.symbol = symbol;
    if (has_dwarf && symbol.empty() && has_several_names) names_.take_one_like(first_.entry);
    UNSPOOL_CHECK(add(first_));
    if (has_dwarf && sources_.linker == Linker::gold) {
      // gold drops the local symbols of folded functions. It treats the copies that many units have
      // of an inline function as it does folded ones, and those are not worth reading.
      UNSPOOL_CHECK(has_several_names || !names_.has_weak() ? search_claims()
                                                            : add_with_addresses(location));
    }
    if (!has_several_names) return found_.span();
    if (has_dwarf) UNSPOOL_CHECK(search_by_names(location));
    for (const Names::Name& name : names_.all()) {
      if (name.is_taken || name.looks_like_alias) continue;
      const bool is_own = !has_dwarf || has_given_up() || is_function_of_its_own(name.text);
      if (is_own || (sources_.linker != Linker::other && !is_destructor(name.text))) {
        UNSPOOL_CHECK(add({.binary = first_.binary,
                           .start = first_.start,
                           .symbol = name.text,
                           .may_be_alias = !is_own}));
      }
    }
    return found_.span();
  }

 private:
  enum class Kind : uint8_t { compiled, defined };

  Status add(const Function& function) {
    return found_.size() == max_sharers || found_.push_back(function) ? Status() : out_of_memory;
  }

  /// For a name that has no DWARF. A compiler gives a function of C++ or Rust a second name when it
  /// folds one, and when a destructor only calls that of its base. People do so only for
  /// allocators.
  bool is_function_of_its_own(std::string_view name) const {
    return is_mangled(name) && is_mangled(first_.symbol) && !is_destructor(name) &&
           !name.starts_with("_Zn") && !name.starts_with("_Zd");
  }

  bool has_given_up() const { return searched_size_ > max_sharer_search_size; }

  Status search_units(Status (DebugInfo::*for_each)(FileAddress, DebugInfo::UnitVisitor),
                      DebugInfo::UnitVisitor visit) {
    constexpr Error enough{ErrorKind::too_large, "too many units have this code"};
    const Status status =
        (sources_.dwarf->*for_each)(first_.start, [&](const SourceLocation& unit) -> Status {
          if (unit.scopes == nullptr) return {};
          UNSPOOL_CHECK(visit(unit));
          if (unit.scopes != first_.scopes)
            searched_size_ += unit.scopes->unit().header.bytes.size();
          return has_given_up() ? enough : Status();
        });
    return has_given_up() ? Status() : status;
  }

  Status search_claims() {
    return search_units(&DebugInfo::for_each_claim,
                        [this](const SourceLocation& unit) { return add_with_addresses(unit); });
  }

  Status search_by_names(const SourceLocation& own) {
    if (sources_.linker != Linker::gold) {
      UNSPOOL_CHECK(add_with_addresses(own));
      UNSPOOL_CHECK(add_by_name(own, Kind::compiled));
    }
    if (sources_.linker != Linker::gold && names_.left() != 0) {
      UNSPOOL_CHECK(
          search_units(&DebugInfo::for_each_unit_with_lines_from, [&](const SourceLocation& unit) {
            return unit.scopes == own.scopes ? Status() : add_by_name(unit, Kind::compiled);
          }));
    }
    // gcc folds functions too, before it compiles them.
    return add_by_name(own, Kind::defined);
  }

  Status add_with_addresses(const SourceLocation& unit) {
    ScopeIndex& scopes = *unit.scopes;
    // An assembler describes each of a function's names.
    if (unit.scope == nullptr || scopes.unit().is_assembly) return {};
    UNSPOOL_TRY(functions, scopes.functions_for(first_.start));
    Status status;
    functions->find(first_.start, [&](const RangeIndex::Entry& range) {
      const Result<FunctionEntry> entry =
          FunctionEntry::read(scopes, dwarf::UnitOffset{range.value});
      if (!entry || range.range.start != first_.start || entry->place.id() == first_.id())
        return false;
      const std::string_view symbol = names_.take(*entry);
      if (symbol.empty()) names_.take_one_like(*entry);
      // Without a symbol left, an external one is another unit's copy of one that has been found.
      const auto is_same = [&](const Function& known) { return known.entry.name == entry->name; };
      if (!symbol.empty() || !entry->is_external || std::ranges::none_of(found_.span(), is_same))
        status = add({first_.binary, first_.start, symbol, *entry, &scopes, unit.lines});
      return !status || found_.size() == max_sharers;
    });
    return status;
  }

  /// Adds the unit's functions that have no addresses, and a symbol here.
  Status add_by_name(const SourceLocation& unit, Kind kind) {
    ScopeIndex& scopes = *unit.scopes;
    dwarf::EntryCursor cursor(scopes.unit(), scopes.unit().header.root);
    if (names_.left() == 0) return {};
    while (const dwarf::Abbreviation* shape = cursor.next()) {
      const dwarf::UnitOffset offset = cursor.offset();
      cursor.skip(*shape);
      if (shape->tag != dwarf::Tag::subprogram || shape->has_code != (kind == Kind::compiled))
        continue;
      const Result<FunctionEntry> entry = FunctionEntry::read(scopes, offset);
      if (!entry && is_transient(entry.error())) return entry.error();
      if (!entry || entry->start || !entry->is_definition ||
          entry->declaration == first_.entry.declaration)
        continue;
      const std::string_view symbol = names_.take(*entry);
      const bool fits = kind == Kind::compiled && entry->size == first_.entry.size;
      if (!symbol.empty() || (fits && names_.take_one_like(*entry)))
        UNSPOOL_CHECK(add({first_.binary, first_.start, symbol, *entry, &scopes, unit.lines}));
    }
    return {};
  }

  FunctionSources& sources_;
  Function first_;
  Names names_;
  ScratchVector<Function, 4> found_;
  uint64_t searched_size_ = 0;
};

}  // namespace

Linker linker_of(const elf::Image& file) {
  if (file.find_section(".note.gnu.gold-version")) return Linker::gold;
  const std::string_view comment =
      as_text(file.contents(file.find_section(".comment").value_or(elf::Section())).value_or({}));
  const auto mentions = [&](std::string_view word) {
    return comment.find(word) != std::string_view::npos;
  };
  return mentions("LLD ") || mentions("mold ") ? Linker::lld_or_mold : Linker::other;
}

Result<SharedCode> find_shared_code(FunctionSources& sources, const Function& first,
                                    const SourceLocation& location, Arena& arena) {
  Search search(sources, first);
  UNSPOOL_TRY(found, search.run(location));
  UNSPOOL_TRY(functions, arena.copy(found));
  for (Function& function : functions) {
    function.is_shared = functions.size() > 1;
    if (function.has_dwarf() && !function.entry.start) function.kept = functions.data();
  }
  return SharedCode(functions);
}

}  // namespace unspool::symbolize
