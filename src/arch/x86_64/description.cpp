#include "arch/x86_64/description.hpp"

#include <algorithm>

#include "arch/x86_64/instruction.hpp"
#include "base/byte_reader.hpp"

namespace unspool::arch::x86_64 {
namespace {

/// The length of an instruction with a one-byte opcode, from its ModRM and SIB bytes.
unsigned instruction_length(unsigned modrm, unsigned sib) {
  const unsigned mode = modrm >> 6;
  const unsigned operand = modrm & 7;
  if (mode == 3) return 2;
  const bool has_sib = operand == 4;
  const bool has_no_base = mode == 0 && (has_sib ? sib & 7 : operand) == 5;
  const unsigned displacement = mode == 1 ? 1 : mode == 2 || has_no_base ? 4 : 0;
  return 2 + (has_sib ? 1 : 0) + displacement;
}

/// With -fstack-clash-protection a loop lowers sp page by page, down to r11. gcc sets that with
/// `lea -size(%rsp), %r11`, and clang with `sub $size, %r11`. 0 for any other instruction.
int64_t probing_loop_size(Bytes instruction) {
  ByteReader in(instruction);
  if (instruction.size() == 8 && in.u32() == 0x249c8d4c)
    return -int64_t{static_cast<int32_t>(in.u32())};
  if (instruction.size() == 7 && in.u16() == 0x8149 && in.u8() == 0xeb)
    return static_cast<int32_t>(in.u32());
  return 0;
}

}  // namespace

bool ends_with_call(uint64_t code) {
  const auto byte_before_end = [code](unsigned distance) -> unsigned {
    return distance == 0 ? 0 : (code >> (64 - 8 * distance)) & 0xff;
  };
  if (byte_before_end(5) == 0xe8) return true;
  for (unsigned length = 2; length <= 7; ++length) {
    const unsigned modrm = byte_before_end(length - 1);
    const bool is_indirect_call = byte_before_end(length) == 0xff && (modrm >> 3 & 7) == 2;
    if (is_indirect_call && instruction_length(modrm, byte_before_end(length - 2)) == length) {
      return true;
    }
  }
  return false;
}

Address called_address(uint64_t code, Address end) {
  return (code >> 24 & 0xff) == 0xe8 ? end + static_cast<uint64_t>(static_cast<int32_t>(code >> 32))
                                     : 0;
}

ReservedStack reserved_stack(Bytes code) {
  constexpr int64_t page = 4096;
  ReservedStack reserved;
  while (const std::optional<Instruction> next = decode_instruction(code)) {
    const int64_t size = next->effect == Instruction::Effect::add_to_sp
                             ? -next->operand
                             : probing_loop_size(code.first(next->length));
    if (size >= page) reserved.fixed_size += static_cast<uint64_t>(size);
    if (next->effect == Instruction::Effect::lose_sp) reserved.is_variable = true;
    code = code.subspan(next->length);
  }
  return reserved;
}

bool leaves_without_frame(Bytes code, bool is_whole) {
  using enum Instruction::Effect;
  bool follows_call = false;
  while (const std::optional<Instruction> next = decode_instruction(code)) {
    if (next->effect == dead_end) return follows_call;
    if (next->effect == ret || next->effect == jump || next->effect == jump_through_pointer ||
        next->effect == jump_elsewhere) {
      return false;
    }
    if (next->effect == add_to_sp || next->effect == push_fp) return false;
    follows_call = next->is_call();
    code = code.subspan(next->length);
  }
  return follows_call && is_whole && code.empty();
}

Address returned_address(Bytes code, Address start) {
  using enum Instruction::Effect;
  constexpr std::string_view lea_to_rax = "\x48\x8d\x05";
  constexpr std::string_view landing_pad = "\xf3\x0f\x1e\xfa";
  Address address = 0;
  for (size_t offset = 0; const auto next = decode_instruction(code.subspan(offset));) {
    const Bytes bytes = code.subspan(offset, next->length);
    offset += next->length;
    if (next->effect == ret) return address;
    const bool is_frame_record =
        next->effect == push_fp || next->effect == fp_from_sp || next->effect == pop_fp;
    if (as_text(bytes).starts_with(lea_to_rax)) {
      address = start + offset + static_cast<uint64_t>(load<int32_t>(&bytes[lea_to_rax.size()]));
    } else if (!is_frame_record && as_text(bytes) != landing_pad) {
      break;
    }
  }
  return 0;
}

void for_each_jump(Bytes code, Address start, FunctionRef<void(const Jump&)> visit) {
  using enum Instruction::Effect;
  for (size_t offset = 0; const auto next = decode_instruction(code.subspan(offset));) {
    const AddressRange place{start + offset, start + offset + next->length};
    offset += next->length;
    const Address target = place.end + static_cast<uint64_t>(next->operand);
    if (next->effect == jump || next->effect == branch) visit({Jump::Kind::direct, place, target});
    if (next->effect == jump_through_pointer) visit({Jump::Kind::through_slot, place, target});
    if (next->effect != jump_elsewhere) continue;
    const bool is_to_register =
        next->length <= 4 && code[offset - 2] == 0xff && code[offset - 1] >> 6 == 3;
    if (!is_to_register) visit({Jump::Kind::through_table, place});
  }
}

/// Tries every byte, which is many times quicker than decoding.
bool may_refer_to(Bytes code, Address start, Address target) {
  const auto whole = static_cast<uint32_t>(target);
  for (size_t at = 1; at + sizeof whole <= code.size(); ++at) {
    const auto field = load<uint32_t>(&code[at]);
    const bool is_near = field == static_cast<uint32_t>(target - (start + at + sizeof field));
    if ((is_near && code[at - 1] != 0xe8) || field == whole) [[unlikely]]
      return true;
  }
  for (int distance = INT8_MIN; distance <= INT8_MAX; ++distance) {
    const std::optional<Bytes> jump =
        slice(code, target - start - static_cast<uint64_t>(distance) - 2, 2);
    if (jump && ((*jump)[0] == 0xeb || (*jump)[0] >> 4 == 7) &&
        load<int8_t>(&(*jump)[1]) == distance)
      return true;
  }
  return false;
}

Address slot_of_stub(Bytes code, Address start) {
  // A landing pad may come first, and in mold's the entry's number.
  constexpr size_t longest_stub = 16;
  std::optional<Jump> first;
  for_each_jump(code.first(std::min(code.size(), longest_stub)), start,
                [&](const Jump& jump) { first = first.value_or(jump); });
  return first && first->kind == Jump::Kind::through_slot ? first->target : 0;
}

std::optional<WildPointer> find_wild_pointer(Bytes code, std::span<const uint64_t> registers,
                                             std::optional<Address> fault,
                                             FunctionRef<bool(Address, uint64_t&)> read_word) {
  using enum Instruction::Effect;
  const std::optional<Instruction> instruction = decode_instruction(code);
  if (fault || !instruction) return std::nullopt;
  const auto is_wild = [](Address address) { return (address + (uint64_t{1} << 47)) >> 48 != 0; };
  const auto held_in = [&](std::optional<uint8_t> encoding) {
    constexpr uint8_t first_columns[] = {0, 2, 1, 3, 7, 6, 4, 5};
    if (!encoding) return WildPointer();
    const uint8_t column = *encoding < 8 ? first_columns[*encoding] : *encoding;
    return WildPointer{registers[column], description.register_names[column]};
  };
  const Operands operands = operands_of(code);
  const WildPointer base = held_in(operands.base);
  const WildPointer index = held_in(operands.index);
  Address address =
      base.value + index.value * operands.scale + static_cast<uint64_t>(operands.displacement);
  if (operands.is_relative) address += registers[description.pc] + instruction->length;
  if (is_wild(address)) {
    if (is_wild(base.value)) return base;
    return is_wild(index.value) && operands.scale == 1 ? index : WildPointer{address};
  }
  if (const WildPointer other = held_in(operands.other); is_wild(other.value)) return other;
  const Instruction::Effect effect = instruction->effect;
  const bool goes_to_word = effect == ret || effect == jump_through_pointer ||
                            effect == jump_elsewhere || (instruction->is_call() && effect != call);
  Address target = 0;
  if (goes_to_word && !operands.other && read_word(address, target) && is_wild(target))
    return WildPointer{target};
  return std::nullopt;
}

}  // namespace unspool::arch::x86_64
