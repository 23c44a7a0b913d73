#pragma once

#include "symbolize/functions/function.hpp"
#include "symbolize/functions/function_symbols.hpp"

namespace unspool::symbolize {

/// The functions of one binary, by address and by name, each read on first need. Thread-safe and
/// signal-safe.
class FunctionIndex {
 public:
  /// How many functions of shared code are kept.
  static constexpr size_t max_sharers = 4096;

  /// `dwarf` may be null. `symbol_file` is the one with the binary's fullest symbol table.
  void open(Binary& binary, DebugInfo* dwarf, const elf::Image& symbol_file);

  /// The first is the function that `DebugInfo::find` or the symbol table gives.
  Result<SharedCode> code_at(FileAddress address);
  Result<std::span<const CallSite>> call_sites_of(const Function& function);
  Result<const FunctionEntry*> target_of(const CallSite& site);

  FunctionSymbols& symbols() { return symbols_; }
  Arena& arena() const;

 private:
  /// The linkers differ in whether they fold code, and in what they leave of a folded function.
  enum class Linker : uint8_t { other, lld_or_mold, gold };
  class Sharers;

  Binary* binary_ = nullptr;
  DebugInfo* dwarf_ = nullptr;
  FunctionSymbols symbols_;
  Linker linker_ = Linker::other;
  LazyMap<SharedCode> code_;
  LazyMap<std::span<const CallSite>> call_sites_;
  LazyMap<FunctionEntry> targets_;
};

}  // namespace unspool::symbolize
