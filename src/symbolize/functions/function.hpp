#pragma once

#include "symbolize/debug_info.hpp"
#include "symbolize/entry_names.hpp"

// Functions and the calls between them, from which the resolver works out what the stack does not
// show. Everything here is thread-safe and signal-safe, and lives as long as its `Binary`.

namespace unspool::symbolize {

class Binary;

/// What an entry of .debug_info says of a function: one that defines it, or one that a call names.
struct FunctionEntry {
  EntryPlace place;
  /// The `EntryPlace::id` of its first declaration, which its copies have in common.
  uint64_t declaration = 0;
  /// As the linker spells it, if the entry tells, and else as the source does.
  std::string_view name;
  /// Where its code starts, or the part of it that is listed first.
  std::optional<FileAddress> start;
  /// Of its code, if that is in one part; else 0.
  uint64_t size = 0;
  bool is_external = false;
  /// Whether it is the pattern for inlined calls.
  bool is_abstract = false;
  bool is_definition = false;
  /// Whether the compiler gave it code. Without `start`, the linker has dropped or folded that.
  bool was_compiled = false;
  bool lists_all_tail_calls = false;

  /// `code` is that of the binary. Fails for an entry of another kind, such as a variable.
  static Result<FunctionEntry> read(const EntryPlace& place, AddressRange code);
  static Result<FunctionEntry> read(const ScopeIndex& scopes, dwarf::UnitOffset offset) {
    return read({&scopes.file(), &scopes.unit(), offset}, scopes.code());
  }

  /// Whether a symbol can be this function's.
  bool goes_by(std::string_view symbol) const;
};

/// One function of the source, as its DWARF describes it or as only a symbol does.
struct Function {
  Binary* binary = nullptr;
  /// Of its code, or of the part of that through which it was found.
  FileAddress start = 0;
  /// Terminated; empty if it was not needed to tell the function from others.
  std::string_view symbol = "";
  /// These three are empty without DWARF.
  FunctionEntry entry;
  ScopeIndex* scopes = nullptr;
  const LineIndex* lines = nullptr;
  /// Whether it has no DWARF, and may be only another name of a function that has.
  bool may_be_alias = false;
  /// Whether it is the one that an index has the lines of.
  bool is_indexed = false;
  /// Whether others have the same code.
  bool is_shared = false;
  /// Set if this function has lost its addresses by being folded: the one that has kept its own.
  const Function* kept = nullptr;

  bool has_dwarf() const { return scopes != nullptr; }
  /// A number that no other function has.
  uint64_t id() const { return has_dwarf() ? entry.place.id() : to_address(symbol.data()); }
};

/// The functions that one piece of code stands for: several where the linker or the compiler has
/// folded identical ones, and none if the code is unknown.
using SharedCode = std::span<const Function>;

/// A call in a function, or in one that is inlined there.
struct CallSite {
  /// Just after the instruction, as a return address is; or else one byte into it.
  FileAddress address = 0;
  /// The function that is called. Its unit is null for a call through a pointer.
  EntryPlace target;
  bool is_tail_call = false;
  /// For a call that only the code shows, one of these may take the place of `target`.
  FileAddress target_address = 0;
  std::string_view target_name;
  /// In the function's unit.
  dwarf::UnitOffset entry{};
};

/// The function's calls, in the order of its entries. None if DWARF does not have them.
Result<std::span<const CallSite>> read_call_sites(const Function& function, Arena& arena);

/// What `DebugInfo::find` would say of `address` if `function` had the code to itself.
Result<SourceLocation> locate_in(const Function& function, FileAddress address);

}  // namespace unspool::symbolize
