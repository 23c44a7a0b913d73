#pragma once

#include "symbolize/dwarf_file.hpp"

// What DWARF calls a function or a type. Everything here is thread-safe and signal-safe.

namespace unspool::symbolize {

/// An entry of .debug_info, in whichever unit and file.
struct EntryPlace {
  DwarfFile* file = nullptr;
  const dwarf::Unit* unit = nullptr;
  dwarf::UnitOffset offset{};

  /// A number that no other entry has; 0 for none.
  uint64_t id() const {
    return unit == nullptr ? 0
                           : to_address(unit->header.bytes.data()) + static_cast<uint64_t>(offset);
  }
};

/// The entry that `child` lies directly in; the unit's root if it is nested too deeply.
Result<EntryPlace> parent_of(const EntryPlace& child);

/// Moves `entry` to where a reference of its own leads; false if that cannot be read.
Result<bool> follow(dwarf::Value reference, EntryPlace& entry);

/// The names of an entry, with those it inherits from its definition and declaration.
struct EntryNames {
  /// Null or terminated.
  const char* name = nullptr;
  const char* linkage_name = nullptr;
  dwarf::Tag tag{};
  bool is_external = false;
  /// Where it is declared. The file is unknown if another unit than the first entry's gives it.
  std::optional<uint32_t> file;
  uint32_t line = 0;
  /// The last entry read, which is the declaration if a name is missing.
  EntryPlace last;

  /// How far `read` follows references: until it has both names, or on to the declaration.
  enum class Reach : uint8_t { both_names, declaration };
  /// Fills this in, starting at `entry`. On failure, what was found before it stays.
  Status read(EntryPlace entry, Reach reach);
};

/// Gives a function that does not say where it is declared, as a lambda's does not in gcc's DWARF,
/// the place of the type that it is in.
Status borrow_declared_place(EntryNames& function, const dwarf::Unit& unit);

/// The function's name behind those of the namespaces, types and functions that it is declared in,
/// as in "shop::Cart::add". Terminated; null if nothing encloses it, or past 64 KiB.
Result<const char*> qualified_name(const EntryNames& function);

}  // namespace unspool::symbolize
