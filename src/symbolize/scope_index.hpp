#pragma once

#include "symbolize/dwarf_file.hpp"
#include "symbolize/range_index.hpp"

namespace unspool::symbolize {

/// A function's code, or the copy of it that one inlined call made.
struct Scope {
  /// Null for a function.
  const Scope* caller = nullptr;
  dwarf::UnitOffset entry{};
  /// Null or terminated.
  const char* name = nullptr;
  const char* linkage_name = nullptr;
  /// The name with its scopes, for an inlined C++ function that has no linkage name; or null.
  const char* qualified_name = nullptr;
  /// Where the caller calls it.
  uint32_t call_file = 0;
  uint32_t call_line = 0;
  uint32_t call_column = 0;
  uint32_t call_discriminator = 0;
  /// False in a unit of C, whose symbols are plain names.
  bool may_be_mangled = false;
  /// The calls inlined directly into it; each value is an entry's offset.
  RangeIndex calls;
};

/// A unit's functions by address, and the calls inlined into them, each level read on first need.
/// Thread-safe and signal-safe.
class ScopeIndex {
 public:
  static constexpr size_t max_inline_depth = 2048;

  /// `unit` belongs to `file`; only ranges that start in `code` count.
  void open(DwarfFile& file, const dwarf::Unit& unit, AddressRange code) {
    file_ = &file;
    unit_ = &unit;
    code_ = code;
  }

  DwarfFile& file() const { return *file_; }
  const dwarf::Unit& unit() const { return *unit_; }
  AddressRange code() const { return code_; }

  /// The innermost scope at an address; null if there is none.
  Result<const Scope*> find(FileAddress address);
  /// The same in a function of the caller's choice.
  Result<const Scope*> find_in(dwarf::UnitOffset function, FileAddress address);
  /// The scope of an entry. `caller` must be that of the function or inlined call around it.
  Result<const Scope*> scope_of(dwarf::UnitOffset entry, const Scope* caller);

  /// The functions, by address, among which one covers `address` if any does. Each value is an
  /// entry's offset.
  Result<const RangeIndex*> functions_for(FileAddress address);
  Result<const RangeIndex*> all_functions();

  /// For a caller who visits each scope once, and would not have them kept: fills in `scope`, which
  /// has its `caller` and `entry`, and puts its `calls` in `arena`.
  Status read_scope(Scope& scope, Arena& arena);

 private:
  struct Functions {
    RangeIndex ranges;
    bool is_complete = true;
  };

  Status read_functions(Functions& functions, bool look_everywhere);
  Status read_names(dwarf::UnitOffset entry, Scope& scope);

  DwarfFile* file_ = nullptr;
  const dwarf::Unit* unit_ = nullptr;
  AddressRange code_;
  /// Most functions are at the top or in namespaces, which is quick to read; the rest are in
  /// types or in other functions.
  Lazy<Functions> outer_functions_;
  Lazy<Functions> all_functions_;
  LazyMap<Scope, 6> scopes_;
};

}  // namespace unspool::symbolize
