#pragma once

#include <optional>

#include "base/byte_reader.hpp"
#include "dwarf/debug_constants.hpp"

// How attribute values are stored. Everything here is thread-safe and signal-safe.

namespace unspool::dwarf {

/// What the sizes of forms depend on.
struct Encoding {
  uint16_t version = 0;
  uint8_t address_size = 0;
  /// 4, or 8 in 64-bit DWARF.
  uint8_t offset_size = 4;

  /// The size of DW_FORM_ref_addr.
  size_t reference_size() const { return version <= 2 ? address_size : offset_size; }
};

/// An attribute's value before it is resolved: a constant, an offset or an index, as the form
/// says. For a string or a block it is the reader's offset of that.
struct Value {
  Form form = Form::none;
  uint64_t number = 0;

  explicit operator bool() const { return form != Form::none; }
  bool is_set_flag() const { return form == Form::flag_present || number != 0; }
};

/// Reads the length that starts a unit of any section, and sets the offset size that it implies.
inline uint64_t read_unit_length(ByteReader& in, Encoding& encoding) {
  const uint32_t length = in.u32();
  encoding.offset_size = length == UINT32_MAX ? 8 : 4;
  return length == UINT32_MAX ? in.u64() : length;
}

/// The size of every value of a form; nothing if that varies or the form is unknown.
[[gnu::always_inline]] inline std::optional<size_t> fixed_size(Form form, Encoding encoding) {
  using enum Form;
  switch (form) {
    case flag_present:
    case implicit_const:
      return 0;
    case data1:
    case flag:
    case ref1:
    case strx1:
    case addrx1:
      return 1;
    case data2:
    case ref2:
    case strx2:
    case addrx2:
      return 2;
    case strx3:
    case addrx3:
      return 3;
    case data4:
    case ref4:
    case ref_sup4:
    case strx4:
    case addrx4:
      return 4;
    case data8:
    case ref8:
    case ref_sig8:
    case ref_sup8:
      return 8;
    case data16:
      return 16;
    case addr:
      return encoding.address_size;
    case ref_addr:
      return encoding.reference_size();
    case strp:
    case line_strp:
    case strp_sup:
    case sec_offset:
    case gnu_ref_alt:
    case gnu_strp_alt:
      return encoding.offset_size;
    default:
      return std::nullopt;
  }
}

/// Nothing for a form that is no block.
[[gnu::always_inline]] inline std::optional<Bytes> read_block(ByteReader& in, Form form) {
  using enum Form;
  if (form == exprloc || form == block) return in.bytes(in.uleb128());
  if (form == block1) return in.bytes(in.u8());
  if (form == block2) return in.bytes(in.u16());
  if (form == block4) return in.bytes(in.u32());
  return std::nullopt;
}

/// Reads one attribute's value. An unknown form fails the reader, since nothing after it can be
/// found.
[[gnu::always_inline]] inline Value read_value(ByteReader& in, Form form, Encoding encoding) {
  using enum Form;
  if (form == indirect) form = Form{in.uleb128()};
  if (const auto size = fixed_size(form, encoding)) {
    if (*size == 1) return {form, in.u8()};
    if (*size == 2) return {form, in.u16()};
    if (*size != 0 && *size <= 8) return {form, in.sized(*size)};
    in.skip(*size);
    return {form, *size == 0 ? 0 : in.offset() - *size};
  }
  const size_t start = in.offset();
  switch (form) {
    case udata:
    case ref_udata:
    case strx:
    case addrx:
    case loclistx:
    case rnglistx:
    case gnu_addr_index:
    case gnu_str_index:
      return {form, in.uleb128()};
    case sdata:
      return {form, static_cast<uint64_t>(in.sleb128())};
    case string:
      in.string();
      break;
    default:
      if (!read_block(in, form)) in.fail();
  }
  return {form, start};
}

}  // namespace unspool::dwarf
