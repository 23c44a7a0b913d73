#include "unwind/guess/plt.hpp"

#include <elf.h>

#include "unwind/tables/memory_tables.hpp"

namespace unspool::unwind {
namespace {

/// `jmp *slot(%rip)`, perhaps after endbr64 and a bnd prefix, and then a push or padding.
bool is_x86_64_entry(process::Memory& memory, Address start, Address pc) {
  constexpr uint32_t endbr64 = 0xfa1e0ff3;
  constexpr uint8_t bnd = 0xf2;
  constexpr uint8_t push = 0x68;
  const Result<std::array<uint8_t, 16>> code = read_value<std::array<uint8_t, 16>>(memory, start);
  if (!code) return false;
  size_t jump = load<uint32_t>(code->data()) == endbr64 ? 4 : 0;
  if ((*code)[jump] == bnd) ++jump;
  if (load<uint16_t>(&(*code)[jump]) != 0x25ff) return false;
  const uint8_t next = (*code)[jump + 6];
  return next == push || ((next == 0x66 || next == 0x0f || next == 0x90) && pc <= start + jump);
}

/// adrp x16, page; ldr x17, [x16, offset]; add x16, x16, offset; br x17
bool is_aarch64_entry(process::Memory& memory, Address start) {
  const Result<std::array<uint32_t, 4>> code = read_value<std::array<uint32_t, 4>>(memory, start);
  constexpr uint32_t autia1716 = 0xd503219f;
  return code && ((*code)[0] & 0x9f00001f) == 0x90000010 &&
         ((*code)[1] & 0xffc003ff) == 0xf9400211 && ((*code)[2] & 0xffc003ff) == 0x91000210 &&
         ((*code)[3] == 0xd61f0220 || (*code)[3] == autia1716);
}

}  // namespace

bool is_in_plt_entry(const arch::Architecture& architecture, process::Memory& memory, Address pc) {
  if (architecture.elf_machine == EM_X86_64) {
    // Entries have 16 bytes, or 8 if they are bound at load time.
    return is_x86_64_entry(memory, align_down(pc, 16), pc) ||
           is_x86_64_entry(memory, align_down(pc, 8), pc);
  }
  for (Address back = 0; back < 16; back += 4) {
    if (is_aarch64_entry(memory, pc - back)) return true;
  }
  return false;
}

}  // namespace unspool::unwind
