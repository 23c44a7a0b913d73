#pragma once

#include "base/function_ref.hpp"
#include "elf/image.hpp"

namespace unspool::elf {

/// The hash by which .gnu.hash finds a name.
constexpr uint32_t gnu_hash(std::string_view name) {
  uint32_t hash = 5381;
  for (const char letter : name) hash = hash * 33 + static_cast<uint8_t>(letter);
  return hash;
}

/// A symbol, in a form that is independent of class and byte order.
struct SymbolEntry {
  uint32_t name_offset = 0;
  uint8_t type = STT_NOTYPE;
  uint8_t binding = STB_LOCAL;
  /// The index of the section that defines it; 0 if it is undefined, absolute or common.
  uint32_t section = 0;
  uint64_t value = 0;
  uint64_t size = 0;
};

/// A view of .symtab or .dynsym. Thread-safe and signal-safe.
class SymbolTable {
 public:
  SymbolTable() = default;

  /// `type` is SHT_SYMTAB or SHT_DYNSYM. The table is empty if the file has none. A file without
  /// section headers still has the dynamic symbols that the loader uses.
  static Result<SymbolTable> find(const Image& image, uint32_t type);

  size_t size() const { return entries_.size() / entry_size(); }
  /// An index out of range gives an undefined symbol.
  SymbolEntry operator[](size_t index) const;
  /// Only the value of one that is in range, which is quicker.
  uint64_t value_of(size_t index) const {
    if (!is_64_bit_ || order_ != std::endian::native) return (*this)[index].value;
    return load<uint64_t>(&entries_[index * sizeof(Elf64_Sym) + offsetof(Elf64_Sym, st_value)]);
  }
  std::string_view name(const SymbolEntry& symbol) const {
    return string_at(names_, symbol.name_offset);
  }
  /// Whether only programs linked against an older version of the library bind to the symbol.
  bool is_old_version(size_t index) const;

  /// Visits the symbols that are defined under this name: through the table's GNU hash if it has
  /// one, and else by reading all of it.
  void for_each_named(std::string_view wanted, FunctionRef<void(const SymbolEntry&)> visit) const;

 private:
  void locate_through_segments(const Image& image);
  size_t entry_size() const { return is_64_bit_ ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym); }

  Bytes entries_;
  Bytes names_;
  Bytes large_section_indices_;
  Bytes versions_;
  Bytes gnu_hash_;
  std::endian order_ = std::endian::little;
  bool is_64_bit_ = true;
};

}  // namespace unspool::elf
