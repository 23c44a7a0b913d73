#pragma once

#include <elf.h>

#include "arch/architecture.hpp"

namespace unspool::arch::aarch64 {

bool ends_with_call(uint64_t code);
Address called_address(uint64_t code, Address end);
ReservedStack reserved_stack(Bytes code);
bool leaves_without_frame(Bytes code, bool is_whole);
Address returned_address(Bytes code, Address start);
void for_each_jump(Bytes code, Address start, FunctionRef<void(const Jump&)> visit);
bool may_refer_to(Bytes code, Address start, Address target);
Address slot_of_stub(Bytes code, Address start);
std::optional<WildPointer> find_wild_pointer(Bytes code, std::span<const uint64_t> registers,
                                             std::optional<Address> fault,
                                             FunctionRef<bool(Address, uint64_t&)> read_word);

/// mov x8, #139; svc #0
inline constexpr uint8_t sigreturn_code[] = {0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4};

/// The kernel stores x0 to x30, sp and pc in that order.
template <class T>
constexpr std::array<T, max_registers> in_order(size_t first, size_t stride) {
  std::array<T, max_registers> places{};
  for (size_t index = 0; index < max_registers; ++index) {
    places[index] = static_cast<T>(first + index * stride);
  }
  return places;
}

inline constexpr Architecture description{
    .name = "aarch64",
    .elf_machine = EM_AARCH64,
    .register_count = 33,
    .sp = 31,
    .fp = 29,
    .pc = 32,
    .return_address = 30,
    .tracked_slots = (uint64_t{1} << 42) - 1,
    .register_names = {"x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",  "x7",  "x8",  "x9",  "x10",
                       "x11", "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21",
                       "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp",  "pc"},
    .first_vector = 64,
    .vector_count = 32,
    .preserved_registers = 0xbff80000,
    .preserved_vectors = 0xff00,
    .red_zone = 0,
    .system_call_code = Bytes(sigreturn_code).last(4),
    .call_number_register = 8,
    .call_argument_registers = {0, 1, 2, 3, 4, 5},
    .instruction_alignment_bits = 2,
    .default_code_mask = (uint64_t{1} << 48) - 1,
    .context_offsets = in_order<uint16_t>(184, 8),
    .status_indexes = in_order<uint8_t>(0, 1),
    .status_size = 34 * 8,
    .vectors_offset = 0,
    .sigreturn_code = sigreturn_code,
    .sigreturn_call_offset = 4,
    .signal_context_offset = 128,
    .signal_info_offset = 0,
    // The size and kind of the record of the floating-point registers.
    .signal_context_mark = 0x00000210'46508001,
    .signal_context_mark_offset = 464,
    .ends_with_call = ends_with_call,
    .called_address = called_address,
    .reserved_stack = reserved_stack,
    .leaves_without_frame = leaves_without_frame,
    .returned_address = returned_address,
    .for_each_jump = for_each_jump,
    .may_refer_to = may_refer_to,
    .slot_of_stub = slot_of_stub,
    .find_wild_pointer = find_wild_pointer,
};

}  // namespace unspool::arch::aarch64
