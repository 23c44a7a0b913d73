#include "dwarf/pointer_encoding.hpp"

namespace unspool::dwarf {
namespace {

namespace pe = pointer_encoding;

constexpr Error unknown_encoding{ErrorKind::unsupported, "unknown pointer encoding"};

Result<uint64_t> read_value(ByteReader& reader, uint8_t format) {
  switch (format) {
    case pe::absptr:
    case pe::udata8:
    case pe::sdata8:
      return reader.u64();
    case pe::uleb128:
      return reader.uleb128();
    case pe::udata2:
      return reader.u16();
    case pe::udata4:
      return reader.u32();
    case pe::sleb128:
      return static_cast<uint64_t>(reader.sleb128());
    case pe::sdata2:
      return static_cast<uint64_t>(reader.read<int16_t>());
    case pe::sdata4:
      return static_cast<uint64_t>(reader.read<int32_t>());
    default:
      return unknown_encoding;
  }
}

}  // namespace

Result<EncodedPointer> read_pointer(ByteReader& reader, uint8_t encoding,
                                    const PointerBases& bases) {
  if (encoding == pe::omit) return EncodedPointer{};
  const uint64_t here = bases.reader + reader.offset();
  uint64_t base = 0;
  switch (encoding & pe::base_mask) {
    case pe::absptr:
    case pe::textrel:  // See `FrameSection::text`.
      break;
    case pe::pcrel:
      base = here;
      break;
    case pe::datarel:
      base = bases.data;
      break;
    case pe::funcrel:
      base = bases.function;
      break;
    case pe::aligned:
      reader.skip(align_up(here, sizeof(uint64_t)) - here);
      break;
    default:
      return unknown_encoding;
  }
  UNSPOOL_TRY(value, read_value(reader, encoding & pe::format_mask));
  if (!reader.ok()) return Error{ErrorKind::truncated, "a pointer is cut short"};
  if (value == 0) return EncodedPointer{};
  return EncodedPointer{base + value, (encoding & pe::indirect) != 0};
}

}  // namespace unspool::dwarf
