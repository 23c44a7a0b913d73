#include "arch/x86_64/description.hpp"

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

}  // namespace unspool::arch::x86_64
