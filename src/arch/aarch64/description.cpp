#include "arch/aarch64/description.hpp"

#include <algorithm>

#include "base/byte_reader.hpp"

namespace unspool::arch::aarch64 {
namespace {

/// The signed number in `width` bits of an instruction, from bit `lowest` on.
uint64_t signed_field(uint32_t instruction, unsigned lowest, unsigned width) {
  return static_cast<uint64_t>(static_cast<int32_t>(instruction << (32 - lowest - width)) >>
                               (32 - width));
}

Address page_of_adrp(uint32_t instruction, Address place) {
  return align_down(place, 4096) +
         ((signed_field(instruction, 5, 19) << 2 | (instruction >> 29 & 3)) << 12);
}

}  // namespace

bool ends_with_call(uint64_t code) {
  const auto instruction = static_cast<uint32_t>(code >> 32);
  const bool is_bl = (instruction & 0xfc000000) == 0x94000000;
  // BLR and its authenticating forms, such as BLRAA.
  const bool is_blr = (instruction & 0xfefff000) == 0xd63f0000;
  return is_bl || is_blr;
}

Address called_address(uint64_t code, Address end) {
  const auto instruction = static_cast<uint32_t>(code >> 32);
  const bool is_bl = (instruction & 0xfc000000) == 0x94000000;
  return is_bl ? end + (signed_field(instruction, 0, 26) - 1) * sizeof instruction : 0;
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
      page = page_of_adrp(word, start + offset);
    } else if ((word & 0xffc003ff) == 0x91000000 && page != 0) {  // add x0, x0, #number
      return page + (word >> 10 & 0xfff);
    }
  }
  return 0;
}

void for_each_jump(Bytes code, Address start, FunctionRef<void(const Jump&)> visit) {
  constexpr size_t size = sizeof(uint32_t);
  for (size_t offset = 0; code.size() - offset >= size; offset += size) {
    const auto word = load<uint32_t>(&code[offset]);
    const Address place = start + offset;
    const auto leads = [&](unsigned lowest, unsigned width) {
      visit({Jump::Kind::direct,
             {place, place + size},
             place + signed_field(word, lowest, width) * size});
    };
    if ((word & 0xfc000000) == 0x14000000) leads(0, 26);  // B
    if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000)
      leads(5, 19);                                       // B.cond, CBZ
    if ((word & 0x7e000000) == 0x36000000) leads(5, 14);  // TBZ
  }
}

bool may_refer_to(Bytes code, Address start, Address target) {
  bool is_found = false;
  for_each_jump(code, start, [&](const Jump& jump) { is_found |= jump.target == target; });
  bool has_page = false;
  bool has_offset = false;
  for (size_t offset = 0; code.size() - offset >= sizeof(uint32_t); offset += sizeof(uint32_t)) {
    const auto word = load<uint32_t>(&code[offset]);
    const Address place = start + offset;
    has_page |=
        (word & 0x9f000000) == 0x90000000 && page_of_adrp(word, place) == (target & ~0xfffULL);
    has_offset |=
        (word & 0xffc00000) == 0x91000000 && (word >> 10 & 0xfff) == (target & 0xfff);  // ADD
    is_found |= (word & 0x9f000000) == 0x10000000 &&
                place + signed_field(word, 5, 19) * 4 == target;  // ADR
  }
  return is_found || (has_page && has_offset);
}

Address slot_of_stub(Bytes code, Address start) {
  constexpr uint32_t landing_pad = 0xd503245f;
  ByteReader in(code);
  uint32_t adrp = in.u32();
  if (adrp == landing_pad) adrp = in.u32();
  const Address place = start + in.offset() - sizeof adrp;
  const uint32_t ldr = in.u32();
  // adrp x16, page; ldr x17, [x16, offset]
  if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211) return 0;
  return page_of_adrp(adrp, place) + (ldr >> 10 & 0xfff) * sizeof(Address);
}

/// The kernel clears the top byte of the address, which may be a tag.
std::optional<WildPointer> find_wild_pointer(Bytes code, std::span<const uint64_t> registers,
                                             std::optional<Address> fault,
                                             FunctionRef<bool(Address, uint64_t&)> /*read_word*/) {
  constexpr uint64_t largest_offset = uint64_t{64} << 10;
  const uint32_t instruction = ByteReader(code).u32();
  const bool is_load_or_store = (instruction & 0x0a000000) == 0x08000000;
  const size_t base = instruction >> 5 & 31;
  const Address pointer = registers[base];
  const uint64_t distance = (fault.value_or(0) - pointer + largest_offset) << 8 >> 8;
  if (!fault || !is_load_or_store || pointer << 8 >> 56 == 0 || distance > 2 * largest_offset)
    return std::nullopt;
  return WildPointer{pointer, description.register_names[base]};
}

}  // namespace unspool::arch::aarch64
