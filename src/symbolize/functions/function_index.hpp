#pragma once

#include "symbolize/call.hpp"
#include "symbolize/functions/exits.hpp"
#include "symbolize/functions/shared_code.hpp"

namespace unspool::symbolize {

/// The functions of one binary, by address and by name, each read on first need. Thread-safe and
/// signal-safe.
class FunctionIndex {
 public:
  /// `dwarf` may be null. `symbol_file` is the one with the binary's fullest symbol table.
  void open(Binary& binary, DebugInfo* dwarf, const elf::Image& symbol_file);

  /// The first is the function that `DebugInfo::find`, the index or the symbol table gives.
  Result<SharedCode> code_at(FileAddress address);
  /// The same as far as the symbols alone tell it, for the code of a symbol. Nothing is kept.
  Result<SharedCode> code_of(const Symbol& symbol, Arena& arena);
  Result<std::span<const CallSite>> call_sites_of(const Function& function);
  Result<Exits> exits_of(const Function& function);
  Result<const FunctionEntry*> target_of(const CallSite& site);
  /// A static function that gcc has folded has no addresses, and perhaps no symbol of its name. If
  /// `site` in `caller` names such a one, and its instruction calls the code of `callee`, gives it
  /// as a sharer of that code; else null.
  Result<const Function*> vanished_callee(const Function& caller, const CallSite& site,
                                          const Function& callee);

  FunctionSymbols& symbols() { return sources_.symbols; }

 private:
  Arena& arena() const;
  Result<SharedCode> indexed_code(const gsym::Record& record);

  Binary* binary_ = nullptr;
  FunctionSources sources_;
  LazyMap<SharedCode> code_;
  LazyMap<std::span<const CallSite>> call_sites_;
  LazyMap<Exits> exits_;
  LazyMap<FunctionEntry> targets_;
};

}  // namespace unspool::symbolize
