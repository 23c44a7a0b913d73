#pragma once

#include <elf.h>

#include "arch/architecture.hpp"

namespace unspool::arch::x86_64 {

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

/// mov $15, %rax; syscall
inline constexpr uint8_t sigreturn_code[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};

inline constexpr Architecture description{
    .name = "x86_64",
    .elf_machine = EM_X86_64,
    .register_count = 17,
    .sp = 7,
    .fp = 6,
    .pc = 16,
    .return_address = 16,
    .tracked_slots = (uint64_t{1} << 17) - 1,
    .register_names = {"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8", "r9", "r10",
                       "r11", "r12", "r13", "r14", "r15", "rip"},
    .first_vector = 17,
    .vector_count = 16,
    .preserved_registers = 0xf0c8,
    .preserved_vectors = 0,
    .red_zone = 128,
    .system_call_code = Bytes(sigreturn_code).last(2),
    .call_number_register = 0,
    .call_argument_registers = {5, 4, 1, 10, 8, 9},
    .instruction_alignment_bits = 0,
    .default_code_mask = ~uint64_t{0},
    .context_offsets = {144, 136, 152, 128, 112, 104, 120, 160, 40, 48, 56, 64, 72, 80, 88, 96,
                        168},
    .status_indexes = {10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16},
    .status_size = 27 * 8,
    .vectors_offset = 160,
    .sigreturn_code = sigreturn_code,
    .sigreturn_call_offset = 7,
    .signal_context_offset = 0,
    .signal_info_offset = 304,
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

}  // namespace unspool::arch::x86_64
