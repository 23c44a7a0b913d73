#include "arch/aarch64/description.hpp"

#include <algorithm>

#include "base/byte_reader.hpp"

namespace unspool::arch::aarch64 {

bool ends_with_call(uint64_t code) {
  const auto instruction = static_cast<uint32_t>(code >> 32);
  const bool is_bl = (instruction & 0xfc000000) == 0x94000000;
  // BLR and its authenticating forms, such as BLRAA.
  const bool is_blr = (instruction & 0xfefff000) == 0xd63f0000;
  return is_bl || is_blr;
}

ReservedStack reserved_stack(Bytes code) {
  ReservedStack reserved;
  ByteReader in(code);
  for (size_t left = code.size() / sizeof(uint32_t); left > 0; --left) {
    const uint32_t instruction = in.u32();
    // SUB Xd, SP, #pages, LSL #12. Xd is sp, or the bound of a loop that probes the pages.
    if ((instruction & 0xffc003e0) == 0xd14003e0)
      reserved.fixed_size += (instruction >> 10 & 0xfff) << 12;
    const bool subtracts_register = (instruction & 0xffe003ff) == 0xcb2003ff;  // SUB SP, SP, Xm
    const bool sets_sp = (instruction & 0xfffffc1f) == 0x9100001f;             // MOV SP, Xn
    const bool is_from_fp = (instruction >> 5 & 31) == description.fp;
    if (subtracts_register || (sets_sp && !is_from_fp)) reserved.is_variable = true;
  }
  return reserved;
}

bool leaves_without_frame(Bytes code, bool is_whole) {
  constexpr size_t max_instructions = 8;
  ByteReader in(code);
  bool follows_test = false;
  for (size_t left = std::min(code.size() / sizeof(uint32_t), max_instructions); left > 0; --left) {
    const uint32_t instruction = in.u32();
    // A call overwrites the link register, which nothing has saved yet.
    if (ends_with_call(uint64_t{instruction} << 32)) return true;
    const bool is_jump = (instruction & 0xfc000000) == 0x14000000;  // B
    // glibc's exit ends with two ways out. A jump alone is any function's tail call.
    if (is_jump) return follows_test && is_whole && in.at_end();
    follows_test = (instruction & 0x7e000000) == 0x34000000;  // CBZ, CBNZ
    const bool is_load_or_store = (instruction & 0x0a000000) == 0x08000000;
    const bool is_indirect_branch = (instruction & 0xfe000000) == 0xd6000000;  // BR, RET
    if (is_load_or_store || is_indirect_branch) return false;
  }
  return false;
}

Address returned_address(Bytes code, Address start) {
  constexpr uint32_t ret = 0xd65f03c0;
  Address page = 0;
  for (size_t offset = 0; code.size() - offset >= sizeof ret; offset += sizeof ret) {
    const auto word = load<uint32_t>(&code[offset]);
    const bool is_branch_or_call = (word & 0x7c000000) == 0x14000000;
    if (word == ret || is_branch_or_call) break;
    if ((word & 0x9f00001f) == 0x90000000) {  // adrp x0
      const uint32_t pages = (word >> 5 & 0x7ffff) << 2 | (word >> 29 & 3);
      const int64_t distance = int64_t{static_cast<int32_t>(pages << 11)} * 2;
      page = align_down(start + offset, 4096) + static_cast<uint64_t>(distance);
    } else if ((word & 0xffc003ff) == 0x91000000 && page != 0) {  // add x0, x0, #number
      return page + (word >> 10 & 0xfff);
    }
  }
  return 0;
}

}  // namespace unspool::arch::aarch64
