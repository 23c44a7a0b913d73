#pragma once

#include "base/byte_reader.hpp"
#include "base/result.hpp"

namespace unspool::dwarf {

/// The DW_EH_PE constants, which say how .eh_frame stores a pointer: a format in the low four bits,
/// and what it is relative to above them.
namespace pointer_encoding {
inline constexpr uint8_t absptr = 0x00;
inline constexpr uint8_t uleb128 = 0x01;
inline constexpr uint8_t udata2 = 0x02;
inline constexpr uint8_t udata4 = 0x03;
inline constexpr uint8_t udata8 = 0x04;
inline constexpr uint8_t sleb128 = 0x09;
inline constexpr uint8_t sdata2 = 0x0a;
inline constexpr uint8_t sdata4 = 0x0b;
inline constexpr uint8_t sdata8 = 0x0c;
inline constexpr uint8_t format_mask = 0x0f;
inline constexpr uint8_t pcrel = 0x10;
inline constexpr uint8_t textrel = 0x20;
inline constexpr uint8_t datarel = 0x30;
inline constexpr uint8_t funcrel = 0x40;
inline constexpr uint8_t aligned = 0x50;
inline constexpr uint8_t base_mask = 0x70;
inline constexpr uint8_t indirect = 0x80;
inline constexpr uint8_t omit = 0xff;
}  // namespace pointer_encoding

/// A pointer as `read_pointer` has decoded it.
struct EncodedPointer {
  /// 0 when absent.
  uint64_t address = 0;
  /// The pointer proper is stored at `address`.
  bool indirect = false;
};

/// The addresses that a stored pointer may be relative to.
struct PointerBases {
  /// The address of the reader's first byte.
  uint64_t reader = 0;
  uint64_t data = 0;
  uint64_t function = 0;
};

/// Reads a pointer that is stored as `encoding` says. Signal-safe.
Result<EncodedPointer> read_pointer(ByteReader& reader, uint8_t encoding,
                                    const PointerBases& bases);

}  // namespace unspool::dwarf
