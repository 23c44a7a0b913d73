#include "symbolize/functions/function_index.hpp"

#include "arch/architecture.hpp"
#include "symbolize/binary.hpp"

namespace unspool::symbolize {

void FunctionIndex::open(Binary& binary, DebugInfo* dwarf, const elf::Image& symbol_file) {
  binary_ = &binary;
  sources_.dwarf = dwarf;
  sources_.linker = linker_of(symbol_file);
  elf::SymbolTable table = elf::SymbolTable::find(symbol_file, SHT_SYMTAB).value_or({});
  if (table.size() == 0) table = elf::SymbolTable::find(symbol_file, SHT_DYNSYM).value_or({});
  sources_.symbols.open(table, arena());
}

Arena& FunctionIndex::arena() const { return binary_->arena(); }

Result<SharedCode> FunctionIndex::code_at(FileAddress address) {
  UNSPOOL_TRY(location,
              sources_.dwarf != nullptr ? sources_.dwarf->find(address) : SourceLocation());
  Function first{.binary = binary_};
  uint32_t entry_offset = 0;
  if (location.scope != nullptr) {
    UNSPOOL_TRY(functions, location.scopes->functions_for(address));
    const RangeIndex::Entry& range = *functions->find(address);
    first.start = range.range.start;
    entry_offset = range.value;
  } else {
    const Result<gsym::Record> record = binary_->record_at(address);
    if (!record && is_transient(record.error())) return record.error();
    if (record && !binary_->name_of(*record).text().empty()) return indexed_code(*record);
    const Result<Symbol> symbol = binary_->symbol_at(address);
    if (!symbol)
      return is_transient(symbol.error()) ? Result<SharedCode>(symbol.error()) : SharedCode();
    first.start = symbol->start;
    first.symbol = symbol->name;
  }
  UNSPOOL_TRY(code, code_.get(arena(), first.start, [&](SharedCode& result) -> Status {
    if (location.scope != nullptr) {
      ScopeIndex& scopes = *location.scopes;
      UNSPOOL_TRY(entry, FunctionEntry::read(scopes, dwarf::UnitOffset{entry_offset}));
      first.entry = entry;
      first.scopes = &scopes;
      first.lines = location.lines;
    }
    UNSPOOL_TRY(functions, find_shared_code(sources_, first, location, arena()));
    result = functions;
    return {};
  }));
  return *code;
}

Result<SharedCode> FunctionIndex::code_of(const Symbol& symbol, Arena& arena) {
  return find_shared_code(
      sources_, {.binary = binary_, .start = symbol.start, .symbol = symbol.name}, {}, arena);
}

Result<SharedCode> FunctionIndex::indexed_code(const gsym::Record& record) {
  UNSPOOL_TRY(code, code_.get(arena(), record.range.start, [&](SharedCode& result) -> Status {
    ScratchVector<Function, 4> found;
    bool has_memory = true;
    const auto add = [&](std::string_view symbol) {
      has_memory =
          found.push_back({.binary = binary_, .start = record.range.start, .symbol = symbol});
      return has_memory && found.size() < max_sharers;
    };
    UNSPOOL_TRY(file, binary_->index());
    if (add(binary_->name_of(record).linkage_name())) file->index.for_each_sharer(record, add);
    if (!has_memory) return out_of_memory;
    UNSPOOL_TRY(functions, arena().copy(found.span()));
    for (Function& function : functions) function.is_shared = functions.size() > 1;
    functions.front().is_indexed = true;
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

Result<Exits> FunctionIndex::exits_of(const Function& function) {
  UNSPOOL_TRY(exits, exits_.get(arena(), to_address(&function), [&](Exits& result) -> Status {
    UNSPOOL_TRY(sites, call_sites_of(function));
    UNSPOOL_TRY(found, find_exits(function, sites, binary_->file().image, arena()));
    result = found;
    return {};
  }));
  return *exits;
}

Result<const FunctionEntry*> FunctionIndex::target_of(const CallSite& site) {
  UNSPOOL_TRY(target, targets_.get(arena(), site.target.id(), [&](FunctionEntry& result) -> Status {
    if (sources_.dwarf == nullptr) return no_debug_information;
    UNSPOOL_TRY(entry, FunctionEntry::read(site.target, sources_.dwarf->main_file().code()));
    result = entry;
    return {};
  }));
  return target;
}

Result<const Function*> FunctionIndex::vanished_callee(const Function& caller, const CallSite& site,
                                                       const Function& callee) {
  UNSPOOL_TRY(entry, target_of(site));
  const elf::Image& file = binary_->file().image;
  const arch::Architecture* architecture = arch::find_architecture(file.machine());
  const bool has_vanished = entry->is_definition && !entry->was_compiled && !entry->is_abstract &&
                            !entry->is_external && entry->place.unit == caller.entry.place.unit;
  if (!has_vanished || architecture == nullptr ||
      architecture->called_address(
          ByteReader(file.bytes_from(site.address - sizeof(uint64_t))).u64(), site.address) !=
          callee.start) {
    return static_cast<const Function*>(nullptr);
  }
  const Function* function = arena().create<Function>(Function{.binary = binary_,
                                                               .start = callee.start,
                                                               .entry = *entry,
                                                               .scopes = caller.scopes,
                                                               .lines = caller.lines,
                                                               .is_shared = true});
  return function != nullptr ? Result(function) : out_of_memory;
}

}  // namespace unspool::symbolize
