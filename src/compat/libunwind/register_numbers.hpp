#pragma once

#include <elf.h>

#include "arch/host.hpp"
#include "compat/libunwind/abi.hpp"
#include "dwarf/cfi_row.hpp"

// libunwind's register numbers are DWARF's for the general registers, which are also their slots
// in a frame. These are the others.

namespace unspool::libunwind {

inline constexpr bool is_aarch64 = arch::host.elf_machine == EM_AARCH64;

/// x86-64 only.
inline constexpr int cfa_register = 17;

/// AArch64 only.
inline constexpr int pstate_register = 33;
inline constexpr int first_vector = 64;
inline constexpr int vector_count = 32;
inline constexpr int fpsr_register = 96;
/// v8 to v15, whose low halves a call preserves.
inline constexpr int first_preserved_vector = 72;
inline constexpr size_t first_vector_slot = *dwarf::slot_of_column(first_preserved_vector);
/// The slots before this one are those that a frame can be resumed with.
inline constexpr size_t writable_slots = dwarf::vector_granules_slot;

/// Places in an AArch64 `ucontext_t`, which has the record of the vector registers first.
inline constexpr size_t context_pstate = 448;
inline constexpr size_t context_vector_record = 464;
inline constexpr uint32_t vector_record_magic = 0x46508001;

constexpr size_t context_offset_of(int reg) {
  if (reg == pstate_register) return context_pstate;
  if (reg >= fpsr_register) return context_vector_record + 8 + 4 * (reg - fpsr_register);
  return context_vector_record + 16 + 16 * (reg - first_vector);
}

constexpr bool is_general(int reg) { return reg >= 0 && reg < arch::host.register_count; }

constexpr bool is_vector(int reg) {
  return is_aarch64 && reg >= first_vector && reg < first_vector + vector_count;
}

/// PSTATE, FPSR and FPCR.
constexpr bool is_status(int reg) {
  return is_aarch64 && (reg == pstate_register || reg == fpsr_register || reg == fpsr_register + 1);
}

/// VG, which is only read.
constexpr bool is_vector_length(int reg) {
  return is_aarch64 && reg == dwarf::vector_granules_column;
}

constexpr int register_of_slot(size_t slot) {
  if (slot == dwarf::vector_granules_slot) return dwarf::vector_granules_column;
  return static_cast<int>(
      slot < first_vector_slot ? slot : slot - first_vector_slot + first_preserved_vector);
}

}  // namespace unspool::libunwind
