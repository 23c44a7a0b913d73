#include "symbolize/functions/function_index.hpp"

#include "dwarf/entry_cursor.hpp"
#include "symbolize/binary.hpp"
#include "symbolize/names/demangle.hpp"
#include "symbolize/names/function_names.hpp"

namespace unspool::symbolize {
namespace {

/// Libraries give most functions several names. These are the usual marks of the further ones.
bool looks_like_alias(std::string_view name, const elf::SymbolEntry& symbol) {
  return !is_mangled(name) && (symbol.binding == STB_WEAK || name.starts_with('_') ||
                               name.find('@') != std::string_view::npos);
}

}  // namespace

/// Finds the functions whose code starts at one address. Several symbols there may also be names of
/// one function, so each has to have a definition of its own in the DWARF, if there is any.
class FunctionIndex::Sharers {
 public:
  Sharers(FunctionIndex& index, const Function& first) : index_(index), start_(first.start) {
    add(first);
  }

  Result<SharedCode> find(const SourceLocation& location) {
    if (found_.size() == 0) return out_of_memory;
    const bool has_dwarf = found_.span()[0].has_dwarf();
    list_names(!has_dwarf || index_.linker_ == Linker::other);
    if (has_dwarf) {
      UNSPOOL_CHECK(search_dwarf(location));
    } else if (names_.size() > 1) {
      for (const Name& name : names_.span()) {
        if (!are_one_function(name.text, found_.span()[0].symbol))
          add({.binary = index_.binary_, .start = start_, .symbol = name.text});
      }
    }
    if (!has_memory_) return out_of_memory;
    UNSPOOL_TRY(functions, index_.arena().copy(found_.span()));
    for (Function& function : functions) {
      function.is_shared = functions.size() > 1;
      if (function.has_dwarf() && !function.entry.start) function.kept = functions.data();
    }
    return SharedCode(functions);
  }

 private:
  struct Name {
    std::string_view text;
    bool is_taken = false;
  };

  void add(const Function& function) {
    if (found_.size() < max_sharers && !found_.push_back(function)) has_memory_ = false;
  }

  void list_names(bool skips_aliases) {
    index_.symbols_.for_each_at(start_, [&](std::string_view name, const auto& symbol) {
      is_weak_ |= symbol.binding == STB_WEAK;
      if (name.empty() || names_.size() == max_sharers) return;
      if (skips_aliases && looks_like_alias(name, symbol)) return;
      const auto is_same = [&](const Name& known) { return are_one_function(known.text, name); };
      if (std::ranges::none_of(names_.span(), is_same) && !names_.push_back({name}))
        has_memory_ = false;
    });
  }

  Status search_dwarf(const SourceLocation& own) {
    // gold leaves the addresses of folded functions in the DWARF, and drops their local symbols.
    // It does so too for the copies that many units have of an inline function, whose symbol is
    // weak; those are not worth reading.
    const bool is_gold = index_.linker_ == Linker::gold;
    if (names_.size() < 2 && !is_gold) return {};
    found_.span()[0].symbol = take_name(found_.span()[0].entry);
    UNSPOOL_CHECK(add_with_addresses(own));
    if (is_gold && (!is_weak_ || names_.size() > 1)) {
      UNSPOOL_CHECK(index_.dwarf_->for_each_claim(
          start_, [this](const SourceLocation& unit) { return add_with_addresses(unit); }));
    }
    UNSPOOL_CHECK(add_by_name(own, &FunctionEntry::was_compiled));
    if (has_names_left() && !is_gold) {
      UNSPOOL_CHECK(
          index_.dwarf_->for_each_unit_with_lines_from(start_, [&](const SourceLocation& unit) {
            if (unit.scopes == own.scopes) return Status();
            return add_by_name(unit, &FunctionEntry::was_compiled);
          }));
    }
    // gcc folds functions too, before it compiles them.
    return add_by_name(own, &FunctionEntry::is_definition);
  }

  bool has_names_left() { return !std::ranges::all_of(names_.span(), &Name::is_taken); }

  /// Empty if the function has no symbol here that is not another's.
  std::string_view take_name(const FunctionEntry& entry) {
    for (Name& name : names_.span()) {
      if (name.is_taken || !entry.goes_by(name.text)) continue;
      name.is_taken = true;
      return name.text;
    }
    return "";
  }

  Status add_with_addresses(const SourceLocation& unit) {
    if (unit.scope == nullptr) return {};
    ScopeIndex& scopes = *unit.scopes;
    UNSPOOL_TRY(functions, scopes.functions_for(start_));
    functions->find(start_, [&](const RangeIndex::Entry& range) {
      const Result<FunctionEntry> entry = FunctionEntry::read(
          {&scopes.file(), &scopes.unit(), dwarf::UnitOffset{range.value}}, scopes.code());
      const auto is_known = [&](const Function& known) {
        return known.id() == entry->place.id() ||
               (entry->is_external && known.entry.name == entry->name);
      };
      if (entry && range.range.start == start_ && !scopes.unit().is_assembly &&
          std::ranges::none_of(found_.span(), is_known)) {
        add({index_.binary_, start_, take_name(*entry), *entry, &scopes, unit.lines});
      }
      return found_.size() == max_sharers;
    });
    return {};
  }

  /// Adds the unit's functions of one kind that have no addresses, and a symbol here.
  Status add_by_name(const SourceLocation& unit, bool FunctionEntry::* is_of_kind) {
    if (unit.scopes == nullptr || !has_names_left()) return {};
    ScopeIndex& scopes = *unit.scopes;
    dwarf::EntryCursor cursor(scopes.unit(), scopes.unit().header.root);
    while (const dwarf::Abbreviation* shape = cursor.next()) {
      const EntryPlace place{&scopes.file(), &scopes.unit(), cursor.offset()};
      cursor.skip(*shape);
      if (shape->tag != dwarf::Tag::subprogram) continue;
      if (!shape->has_code && is_of_kind == &FunctionEntry::was_compiled) continue;
      const Result<FunctionEntry> entry = FunctionEntry::read(place, scopes.code());
      if (!entry && is_transient(entry.error())) return entry.error();
      if (!entry || entry->start || !((*entry).*is_of_kind)) continue;
      if (const std::string_view symbol = take_name(*entry); !symbol.empty())
        add({index_.binary_, start_, symbol, *entry, &scopes, unit.lines});
    }
    return {};
  }

  FunctionIndex& index_;
  FileAddress start_;
  ScratchVector<Function, 4> found_;
  ScratchVector<Name, 16> names_;
  bool is_weak_ = false;
  bool has_memory_ = true;
};

void FunctionIndex::open(Binary& binary, DebugInfo* dwarf, const elf::Image& symbol_file) {
  binary_ = &binary;
  dwarf_ = dwarf;
  const auto table = [&](uint32_t type) {
    return elf::SymbolTable::find(symbol_file, type).value_or({});
  };
  symbols_.open(table(SHT_SYMTAB).size() != 0 ? table(SHT_SYMTAB) : table(SHT_DYNSYM), arena());
  const std::string_view comment =
      as_text(symbol_file.contents(symbol_file.find_section(".comment").value_or(elf::Section()))
                  .value_or({}));
  if (comment.find("LLD ") != std::string_view::npos ||
      comment.find("mold ") != std::string_view::npos) {
    linker_ = Linker::lld_or_mold;
  }
  if (symbol_file.find_section(".note.gnu.gold-version")) linker_ = Linker::gold;
}

Arena& FunctionIndex::arena() const { return binary_->arena(); }

Result<SharedCode> FunctionIndex::code_at(FileAddress address) {
  UNSPOOL_TRY(location, dwarf_ != nullptr ? dwarf_->find(address) : SourceLocation());
  Function first{.binary = binary_};
  uint32_t entry_offset = 0;
  if (location.scope != nullptr) {
    UNSPOOL_TRY(functions, location.scopes->functions_for(address));
    const RangeIndex::Entry& range = *functions->find(address);
    first.start = range.range.start;
    entry_offset = range.value;
  } else {
    const Result<Symbol> symbol = binary_->symbol_at(address);
    if (!symbol)
      return is_transient(symbol.error()) ? Result<SharedCode>(symbol.error()) : SharedCode();
    first.start = symbol->start;
    first.symbol = symbol->name;
  }
  UNSPOOL_TRY(code, code_.get(arena(), first.start, [&](SharedCode& result) -> Status {
    if (location.scope != nullptr) {
      ScopeIndex& scopes = *location.scopes;
      UNSPOOL_TRY(entry, FunctionEntry::read(
                             {&scopes.file(), &scopes.unit(), dwarf::UnitOffset{entry_offset}},
                             scopes.code()));
      first.entry = entry;
      first.scopes = &scopes;
      first.lines = location.lines;
    }
    UNSPOOL_TRY(functions, Sharers(*this, first).find(location));
    result = functions;
    return {};
  }));
  return *code;
}

Result<std::span<const CallSite>> FunctionIndex::call_sites_of(const Function& function) {
  const auto read = [&](std::span<const CallSite>& result) -> Status {
    UNSPOOL_TRY(sites, read_call_sites(function, arena()));
    result = sites;
    return {};
  };
  // A folded function's depend on which part of its code it was found by.
  const uint64_t key = function.kept != nullptr ? to_address(&function) : function.id();
  UNSPOOL_TRY(sites, call_sites_.get(arena(), key, read));
  return *sites;
}

Result<const FunctionEntry*> FunctionIndex::target_of(const CallSite& site) {
  UNSPOOL_TRY(target, targets_.get(arena(), site.target.id(), [&](FunctionEntry& result) -> Status {
    if (dwarf_ == nullptr) return no_debug_information;
    UNSPOOL_TRY(entry, FunctionEntry::read(site.target, dwarf_->main_file().code()));
    result = entry;
    return {};
  }));
  return target;
}

}  // namespace unspool::symbolize
