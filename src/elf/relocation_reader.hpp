#pragma once

#include <optional>

#include "elf/image.hpp"

namespace unspool::elf {

/// SHT_CREL, which LLVM writes for `--crel`.
inline constexpr uint32_t compact_relocations = 0x40000014;

/// A relocation, in a form that is independent of class, byte order and format.
struct Relocation {
  uint64_t offset = 0;
  uint32_t symbol = 0;
  /// MIPS64 has up to three types, one in each byte from the lowest.
  uint32_t type = 0;
  /// Absent if it is stored at the offset.
  std::optional<int64_t> addend;

  bool operator==(const Relocation&) const = default;
};

/// Decodes the contents of a REL, RELA or CREL section. Signal-safe.
class RelocationReader {
 public:
  static bool knows(uint32_t section_type) {
    return section_type == SHT_REL || section_type == SHT_RELA ||
           section_type == compact_relocations;
  }

  RelocationReader(const Image& image, uint32_t section_type, Bytes contents);

  /// Lasts until the next call. Null after the last, and at damage.
  const Relocation* next();
  /// False if the section ends before or after its last relocation.
  bool ok() const { return in_.ok(); }

 private:
  void read_fixed();
  void read_compact();

  ByteReader in_;
  Relocation current_;
  bool is_compact_;
  bool is_64_bit_;
  bool is_mips_;
  bool has_addends_;

  // CREL stores the differences from one relocation to the next.
  uint64_t remaining_ = 0;
  unsigned offset_shift_ = 0;
  uint64_t offset_ = 0;
  uint64_t addend_ = 0;
};

}  // namespace unspool::elf
