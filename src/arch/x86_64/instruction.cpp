#include "arch/x86_64/instruction.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "base/byte_reader.hpp"

namespace unspool::arch::x86_64 {
namespace {

using Effect = Instruction::Effect;

// What follows each opcode: nothing (.), a ModRM byte (m), an immediate of a byte (b) or of the
// operand's size (z), ModRM and such an immediate (B, Z), or so many bytes. Also: a prefix (p).
constexpr std::string_view one_byte_forms =
    "mmmmbz..mmmmbz..mmmmbz..mmmmbz..mmmmbzp.mmmmbzp.mmmmbzp.mmmmbzp."
    "pppppppppppppppp...................mppppzZbB....bbbbbbbbbbbbbbbb"
    "BZ.Bmmmmmmmmmmmm................8888....bz......bbbbbbbbzzzzzzzz"
    "BB2...BZ3.2..b..mmmm....mmmmmmmmbbbbbbbb44.b....p.pp..mm......mm";
constexpr std::string_view two_byte_forms =
    "mmmm.........m.Bmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm................"
    "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmBBBBmmm.mmmmmmmm"
    "4444444444444444mmmmmmmmmmmmmmmm...mBm.....mBmmmmmmmmmmmmmBmmmmm"
    "mmBmBBBm........mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm";
static_assert(one_byte_forms.size() == 256 && two_byte_forms.size() == 256);

constexpr unsigned sp = 4;
constexpr unsigned fp = 5;
constexpr unsigned no_register = 16;
constexpr unsigned ip = 17;

struct Fields {
  /// 0 for one-byte opcodes; 1, 2 and 3 for those after 0F, 0F 38 and 0F 3A.
  unsigned map = 0;
  unsigned opcode = 0;
  unsigned rex = 0;
  bool is_narrow = false;

  unsigned reg = no_register;
  /// ModRM's other operand is either a register, or memory at a base plus a displacement.
  unsigned direct = no_register;
  unsigned base = no_register;
  int64_t displacement = 0;
  /// Whatever the address is made of; `base` is set only if there is no index.
  Operands address;
  int64_t immediate = 0;

  bool is_wide() const { return (rex & 8) != 0; }
  unsigned extension() const { return reg & 7; }
};

int64_t read_signed(ByteReader& in, size_t size) {
  if (size == 1) return static_cast<int8_t>(in.u8());
  if (size == 4) return static_cast<int32_t>(in.u32());
  in.skip(size);
  return 0;
}

void read_opcode(ByteReader& in, Fields& fields) {
  unsigned byte = in.u8();
  for (; one_byte_forms[byte] == 'p'; byte = in.u8()) {
    fields.rex = byte >> 4 == 4 ? byte : 0;
    fields.is_narrow |= byte == 0x66;
  }
  if (byte == 0x0f) {
    byte = in.u8();
    fields.map = byte == 0x38 ? 2 : byte == 0x3a ? 3 : 1;
    if (fields.map != 1) byte = in.u8();
  } else if (byte == 0xc5 || byte == 0xc4 || byte == 0x62) {  // VEX, short and long, and EVEX
    // The longer ones have REX's bits for the base and the index, inverted.
    const unsigned first = byte == 0xc5 ? 0xe1 : in.u8();
    fields.map = std::max(first & 7, 1U);
    fields.rex = ~first >> 5 & 3;
    in.skip(byte == 0x62 ? 2 : 1);
    byte = in.u8();
  }
  fields.opcode = byte;
}

void read_modrm(ByteReader& in, Fields& fields) {
  const unsigned modrm = in.u8();
  const unsigned mode = modrm >> 6;
  const unsigned high = (fields.rex & 1) << 3;
  fields.reg = (modrm >> 3 & 7) | (fields.rex & 4) << 1;
  if (mode == 3) {
    fields.direct = (modrm & 7) | high;
    return;
  }
  const bool has_sib = (modrm & 7) == 4;
  const unsigned sib = has_sib ? in.u8() : 0;
  const unsigned base = (has_sib ? sib : modrm) & 7;
  const bool has_index = has_sib && ((sib >> 3 & 7) != 4 || (fields.rex & 2) != 0);
  const bool lacks_base = mode == 0 && base == 5;
  if (!has_index && !lacks_base) fields.base = base | high;
  if (lacks_base && !has_sib) fields.base = ip;
  fields.displacement = read_signed(in, mode == 1 ? 1 : mode == 2 || lacks_base ? 4 : 0);
  fields.address = {.scale = static_cast<uint8_t>(1 << (sib >> 6)),
                    .displacement = fields.displacement,
                    .is_relative = fields.base == ip};
  if (!lacks_base) fields.address.base = base | high;
  if (has_index) fields.address.index = (sib >> 3 & 7) | (fields.rex & 2) << 2;
}

void read_operands(ByteReader& in, Fields& fields) {
  char form = fields.map == 0   ? one_byte_forms[fields.opcode]
              : fields.map == 1 ? two_byte_forms[fields.opcode]
              : fields.map == 3 ? 'B'
                                : 'm';
  if (form == 'm' || form == 'B' || form == 'Z') read_modrm(in, fields);
  if (fields.map == 0) {
    const bool is_test = (fields.opcode | 1) == 0xf7 && fields.extension() < 2;
    if (is_test) form = fields.opcode == 0xf6 ? 'b' : 'z';
    if (fields.opcode >> 3 == 0xb8 >> 3 && fields.is_wide()) form = '8';
  }
  size_t size = form >= '1' && form <= '8' ? static_cast<size_t>(form - '0') : 0;
  if (form == 'b' || form == 'B') size = 1;
  if (form == 'z' || form == 'Z') size = fields.is_narrow && !fields.is_wide() ? 2 : 4;
  fields.immediate = read_signed(in, size);
}

Instruction effect(Effect kind, int64_t operand = 0) { return {0, kind, operand}; }

/// Opcodes 81 and 83.
Instruction effect_of_arithmetic(const Fields& fields) {
  if (fields.direct != sp || fields.extension() == 7) return {};
  if (fields.extension() == 0) return effect(Effect::add_to_sp, fields.immediate);
  if (fields.extension() == 5) return effect(Effect::add_to_sp, -fields.immediate);
  return effect(fields.extension() == 4 ? Effect::mask_sp : Effect::lose_sp, fields.immediate);
}

Instruction effect_of_move(unsigned to, unsigned from, int64_t offset) {
  if (to == fp && from == sp && offset == 0) return effect(Effect::fp_from_sp);
  if (to != sp) return {};
  return effect(from == sp   ? Effect::add_to_sp
                : from == fp ? Effect::sp_from_fp
                             : Effect::lose_sp,
                offset);
}

bool moves_fp_on_stack(const Fields& fields) {
  return fields.reg == fp && fields.base == sp && fields.is_wide();
}

/// Invalid and privileged opcodes, and zeros, keep data from passing for code.
bool is_dead_end(const Fields& fields) {
  static constexpr std::string_view opcodes =
      "\x06\x07\x0e\x16\x17\x1e\x1f\x27\x2f\x37\x3f\x60\x61\x6c\x6d\x6e\x6f\x82\x9a\xc2\xc8\xca"
      "\xcb\xcc\xce\xcf\xd4\xd5\xd6\xe4\xe5\xe6\xe7\xea\xec\xed\xee\xef\xf1\xf4\xfa\xfb";
  static constexpr std::array<bool, 256> ends = [] {
    std::array<bool, 256> table{};
    for (const char opcode : opcodes) table[static_cast<uint8_t>(opcode)] = true;
    return table;
  }();
  return ends[fields.opcode] || (fields.opcode == 0 && fields.reg == 0 && fields.base == 0);
}

/// Opcode FF.
Instruction effect_of_indirect(const Fields& fields) {
  const bool is_known = fields.base == ip;
  switch (fields.extension()) {
    case 2:
      return effect(is_known ? Effect::call_through_pointer : Effect::call_elsewhere,
                    fields.displacement);
    case 4:
      return effect(is_known ? Effect::jump_through_pointer : Effect::jump_elsewhere,
                    fields.displacement);
    case 6:
      return effect(Effect::add_to_sp, -8);
    default:
      return fields.extension() < 2 ? Instruction{} : effect(Effect::dead_end);
  }
}

Instruction effect_of(const Fields& fields) {
  const unsigned opcode = fields.opcode;
  if (fields.map == 1 && opcode == 0x0b) return effect(Effect::dead_end);
  if ((fields.map == 1 && opcode >> 4 == 8) || (fields.map == 0 && opcode >> 4 == 7)) {
    return effect(Effect::branch, fields.immediate);
  }
  if (fields.map != 0) return {};
  if (is_dead_end(fields)) return effect(Effect::dead_end);
  if (opcode >> 4 == 5) {
    const bool is_push = opcode < 0x58;
    const unsigned which = (opcode & 7) | (fields.rex & 1) << 3;
    if (which == fp) return effect(is_push ? Effect::push_fp : Effect::pop_fp);
    return effect(which == sp && !is_push ? Effect::lose_sp : Effect::add_to_sp, is_push ? -8 : 8);
  }
  switch (opcode) {
    case 0x01:
    case 0x21:
    case 0x29:
      return effect_of_move(fields.direct, no_register, 0);
    case 0x03:
    case 0x23:
    case 0x2b:
      return effect_of_move(fields.reg, no_register, 0);
    case 0x68:
    case 0x6a:
    case 0x9c:
      return effect(Effect::add_to_sp, -8);
    case 0x8f:
    case 0x9d:
      return effect(Effect::add_to_sp, 8);
    case 0x81:
    case 0x83:
      return effect_of_arithmetic(fields);
    case 0x89:
      if (moves_fp_on_stack(fields)) return effect(Effect::store_fp, fields.displacement);
      return effect_of_move(fields.direct, fields.reg, 0);
    case 0x8b:
      if (moves_fp_on_stack(fields)) return effect(Effect::load_fp, fields.displacement);
      return effect_of_move(fields.reg, fields.direct, 0);
    case 0x8d:
      return effect_of_move(fields.reg, fields.base, fields.displacement);
    case 0xc3:
      return effect(Effect::ret);
    case 0xc9:
      return effect(Effect::leave);
    case 0xe8:
      return effect(Effect::call, fields.immediate);
    case 0xe9:
    case 0xeb:
      return effect(Effect::jump, fields.immediate);
    case 0xff:
      return effect_of_indirect(fields);
    default:
      return {};
  }
}

}  // namespace

std::optional<Instruction> decode_instruction(Bytes code) {
  code = code.first(std::min(code.size(), Instruction::max_length));
  ByteReader in(code);
  Fields fields;
  read_opcode(in, fields);
  read_operands(in, fields);
  if (!in.ok()) return std::nullopt;
  Instruction instruction = effect_of(fields);
  instruction.length = static_cast<uint8_t>(code.size() - in.rest().size());
  return instruction;
}

Operands operands_of(Bytes code) {
  constexpr uint8_t source = 6;
  constexpr uint8_t destination = 7;
  ByteReader in(code);
  Fields fields;
  read_opcode(in, fields);
  read_operands(in, fields);
  const unsigned pair = fields.map == 0 ? fields.opcode | 1 : 0;
  if (pair == 0xa5 || pair == 0xa7) return {.base = source, .other = destination};  // movs, cmps
  if (pair == 0xab || pair == 0xaf) return {.base = destination};                   // stos, scas
  if (pair == 0xad) return {.base = source};                                        // lods
  if (fields.map == 0 && fields.opcode == 0xc9) return {.base = fp};                // leave
  if (fields.map == 0 && (fields.opcode == 0xc3 || fields.opcode >> 4 == 5)) return {.base = sp};
  if (fields.map == 0 && fields.opcode == 0xff && fields.direct != no_register)
    return {.other = fields.direct};
  return fields.address;
}

}  // namespace unspool::arch::x86_64
