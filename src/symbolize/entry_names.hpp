#pragma once

#include "symbolize/dwarf_file.hpp"

// What DWARF calls a function or a type. Everything here is thread-safe and signal-safe.

namespace unspool::symbolize {

/// An entry of .debug_info, in whichever unit and file.
struct EntryPlace {
  DwarfFile* file = nullptr;
  const dwarf::Unit* unit = nullptr;
  dwarf::UnitOffset offset{};
};

/// The names of an entry, with those it inherits from its definition and declaration.
struct EntryNames {
  /// Null or terminated.
  const char* name = nullptr;
  const char* linkage_name = nullptr;
  dwarf::Tag tag{};
  bool is_external = false;
  /// The last entry read, which is the declaration if a name is missing.
  EntryPlace last;

  /// How far `read` follows references: until it has both names, or on to the declaration.
  enum class Reach : uint8_t { both_names, declaration };
  /// Fills this in, starting at `entry`. On failure, what was found before it stays.
  Status read(EntryPlace entry, Reach reach);
};

/// The function's name behind those of the namespaces, types and functions that it is declared in,
/// as in "shop::Cart::add". Terminated; null if nothing encloses it, or past 64 KiB.
Result<const char*> qualified_name(const EntryNames& function);

}  // namespace unspool::symbolize
