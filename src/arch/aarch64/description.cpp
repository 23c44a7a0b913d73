#include "arch/aarch64/description.hpp"

#include "base/byte_reader.hpp"

namespace unspool::arch::aarch64 {

bool ends_with_call(uint64_t code) {
  const auto instruction = static_cast<uint32_t>(code >> 32);
  const bool is_bl = (instruction & 0xfc000000) == 0x94000000;
  // BLR and its authenticating forms, such as BLRAA.
  const bool is_blr = (instruction & 0xfefff000) == 0xd63f0000;
  return is_bl || is_blr;
}

uint64_t reserved_stack(Bytes code) {
  uint64_t reserved = 0;
  ByteReader in(code);
  for (size_t left = code.size() / sizeof(uint32_t); left > 0; --left) {
    // SUB Xd, SP, #pages, LSL #12. Xd is sp, or the bound of a loop that probes the pages.
    const uint32_t instruction = in.u32();
    if ((instruction & 0xffc003e0) == 0xd14003e0) reserved += (instruction >> 10 & 0xfff) << 12;
  }
  return reserved;
}

}  // namespace unspool::arch::aarch64
