#pragma once

#include <optional>

#include "elf/relocation.hpp"
#include "elf/symbols.hpp"
#include "symbolize/call.hpp"
#include "symbolize/range_index.hpp"

namespace unspool::symbolize {

/// The functions and variables of one file's .symtab and .dynsym, by address. Thread-safe and
/// signal-safe.
class SymbolIndex {
 public:
  struct Match {
    Symbol symbol;
    /// False for a label of assembly code, whose size is only the distance to the next symbol.
    bool has_size = false;
    /// The entry's number, for `source_name`.
    uint32_t number = 0;
  };

  Status build(const elf::Image& image, Arena& arena);

  bool has_local_symbols() const { return full_.size() != 0; }

  /// The symbol at an address. Of several names, it is the one that callers would use.
  std::optional<Match> find(FileAddress address) const;

  /// Whether a symbol starts after `first` and not after `last`.
  bool starts_between(FileAddress first, FileAddress last) const {
    const RangeIndex::Entry* found = ranges_.last_from(last);
    return found != nullptr && found->range.start > first;
  }

  /// The name of the source file that the table gives for a local symbol; else empty.
  std::string_view source_name(const Match& match) const;

  /// Visits the symbols in order of address, until `visit` returns false.
  void for_each(FunctionRef<bool(const Symbol&)> visit) const;

 private:
  /// Symbols are numbered through .symtab and then .dynsym.
  bool is_dynamic(uint32_t number) const { return number >= full_.size(); }
  elf::SymbolEntry entry(uint32_t number) const;
  std::string_view name(uint32_t number) const;
  bool is_better(const RangeIndex::Entry& candidate, const RangeIndex::Entry& best) const;
  std::optional<Match> find_label(FileAddress address) const;

  elf::Image image_;
  elf::Layout layout_;
  elf::SymbolTable full_;
  elf::SymbolTable dynamic_;
  RangeIndex ranges_;
  /// The numbers of the entries that name source files, in order.
  std::span<const uint32_t> files_;
};

}  // namespace unspool::symbolize
