#include "elf/relocation_effects.hpp"

#include <elf.h>

#include <algorithm>

namespace unspool::elf {
namespace {

using enum RelocationEffect::Operation;
constexpr uint8_t uleb128 = RelocationEffect::uleb128;

// What <elf.h> lacks, at least in some C libraries, is given by number.
constexpr uint16_t em_arc_v2 = 195;
constexpr uint16_t em_lanai = 244;
constexpr uint16_t em_ve = 251;
constexpr uint16_t em_loongarch = 258;

constexpr RelocationEffect effects[] = {
    {EM_SPARC, R_SPARC_32, 4},
    {EM_SPARC, R_SPARC_UA32, 4},
    {EM_386, R_386_32, 4},
    {EM_386, R_386_GOTOFF, 4, keep},  // gcc has it in the values of arguments.
    {EM_68K, R_68K_32, 4},
    {EM_IAMCU, R_386_32, 4},
    {EM_MIPS, R_MIPS_32, 4},
    {EM_MIPS, R_MIPS_64, 8},
    {EM_PARISC, R_PARISC_DIR32, 4},
    {EM_PARISC, R_PARISC_PLABEL32, 4, keep},  // A function pointer.
    {EM_SPARC32PLUS, R_SPARC_32, 4},
    {EM_SPARC32PLUS, R_SPARC_UA32, 4},
    {EM_PPC, R_PPC_ADDR32, 4},
    {EM_PPC, R_PPC_UADDR32, 4},
    {EM_PPC64, R_PPC64_ADDR32, 4},
    {EM_PPC64, R_PPC64_UADDR32, 4},
    {EM_PPC64, R_PPC64_ADDR64, 8},
    {EM_PPC64, R_PPC64_UADDR64, 8},
    {EM_S390, R_390_32, 4},
    {EM_S390, R_390_64, 8},
    {EM_ARM, R_ARM_ABS32, 4},
    {EM_SH, R_SH_DIR32, 4, add},  // The addend is at the place, even with RELA.
    {EM_SPARCV9, R_SPARC_32, 4},
    {EM_SPARCV9, R_SPARC_UA32, 4},
    {EM_SPARCV9, R_SPARC_64, 8},
    {EM_SPARCV9, R_SPARC_UA64, 8},
    {EM_X86_64, R_X86_64_32, 4},
    {EM_X86_64, R_X86_64_64, 8},
    {EM_X86_64, R_X86_64_PC32, 4, store_distance},
    {EM_X86_64, R_X86_64_PC64, 8, store_distance},
    {EM_X86_64, R_X86_64_GOTOFF64, 8, keep},
    {EM_AVR, 1, 4},            // R_AVR_32
    {EM_AVR, 4, 2},            // R_AVR_16
    {EM_AVR, 5, 2, keep},      // R_AVR_16_PM, a function pointer
    {EM_AVR, 30, 1, keep},     // R_AVR_DIFF8
    {EM_AVR, 31, 2, keep},     // R_AVR_DIFF16
    {EM_AVR, 32, 4, keep},     // R_AVR_DIFF32
    {EM_OPENRISC, 1, 4},       // R_OR1K_32
    {EM_XTENSA, 1, 4, add},    // R_XTENSA_32
    {EM_XTENSA, 17, 1, keep},  // R_XTENSA_DIFF8
    {EM_XTENSA, 18, 2, keep},  // R_XTENSA_DIFF16
    {EM_XTENSA, 19, 4, keep},  // R_XTENSA_DIFF32
    {EM_XTENSA, 57, 1, keep},  // R_XTENSA_PDIFF8
    {EM_XTENSA, 58, 2, keep},  // R_XTENSA_PDIFF16
    {EM_XTENSA, 59, 4, keep},  // R_XTENSA_PDIFF32
    {EM_MSP430, 1, 4},         // R_MSP430_32
    {EM_MSP430, 5, 2},         // R_MSP430_16_BYTE
    {EM_QDSP6, 6, 4},          // R_HEX_32
    {EM_AARCH64, R_AARCH64_P32_ABS32, 4},
    {EM_AARCH64, R_AARCH64_ABS32, 4},
    {EM_AARCH64, R_AARCH64_ABS64, 8},
    {EM_AARCH64, R_AARCH64_PREL32, 4, store_distance},
    {EM_AARCH64, R_AARCH64_PREL64, 8, store_distance},
    {em_arc_v2, 4, 4},  // R_ARC_32
    {EM_AMDGPU, 3, 8},  // R_AMDGPU_ABS64
    {EM_AMDGPU, 6, 4},  // R_AMDGPU_ABS32
    {EM_RISCV, R_RISCV_32, 4},
    {EM_RISCV, R_RISCV_64, 8},
    {EM_RISCV, R_RISCV_ADD8, 1, add},
    {EM_RISCV, R_RISCV_ADD16, 2, add},
    {EM_RISCV, R_RISCV_ADD32, 4, add},
    {EM_RISCV, R_RISCV_ADD64, 8, add},
    {EM_RISCV, R_RISCV_SUB8, 1, subtract},
    {EM_RISCV, R_RISCV_SUB16, 2, subtract},
    {EM_RISCV, R_RISCV_SUB32, 4, subtract},
    {EM_RISCV, R_RISCV_SUB64, 8, subtract},
    {EM_RISCV, R_RISCV_SET8, 1, set},
    {EM_RISCV, R_RISCV_SET16, 2, set},
    {EM_RISCV, R_RISCV_SET32, 4, set},
    {EM_RISCV, 60, uleb128, set},            // R_RISCV_SET_ULEB128
    {EM_RISCV, 61, uleb128, subtract},       // R_RISCV_SUB_ULEB128
    {em_lanai, 4, 4},                        // R_LANAI_32
    {EM_BPF, 2, 8},                          // R_BPF_64_ABS64
    {EM_BPF, 3, 4},                          // R_BPF_64_ABS32
    {EM_BPF, 1, 8},                          // R_BPF_64_64, in their place up to LLVM 12
    {EM_BPF, 10, 4},                         // R_BPF_64_32, likewise
    {EM_BPF, 11, 4},                         // R_BPF_DATA_32, up to binutils 2.40
    {EM_BPF, 12, 8},                         // R_BPF_DATA_64, likewise
    {em_ve, 1, 4},                           // R_VE_REFLONG
    {em_ve, 2, 8},                           // R_VE_REFQUAD
    {em_loongarch, 1, 4},                    // R_LARCH_32
    {em_loongarch, 2, 8},                    // R_LARCH_64
    {em_loongarch, 47, 1, add},              // R_LARCH_ADD8
    {em_loongarch, 48, 2, add},              // R_LARCH_ADD16
    {em_loongarch, 50, 4, add},              // R_LARCH_ADD32
    {em_loongarch, 51, 8, add},              // R_LARCH_ADD64
    {em_loongarch, 52, 1, subtract},         // R_LARCH_SUB8
    {em_loongarch, 53, 2, subtract},         // R_LARCH_SUB16
    {em_loongarch, 55, 4, subtract},         // R_LARCH_SUB32
    {em_loongarch, 56, 8, subtract},         // R_LARCH_SUB64
    {em_loongarch, 107, uleb128, add},       // R_LARCH_ADD_ULEB128
    {em_loongarch, 108, uleb128, subtract},  // R_LARCH_SUB_ULEB128
    {EM_ALPHA, R_ALPHA_REFLONG, 4},
    {EM_ALPHA, R_ALPHA_REFQUAD, 8},
};
static_assert(std::ranges::is_sorted(effects, {}, &RelocationEffect::machine));

}  // namespace

std::span<const RelocationEffect> relocation_effects(uint16_t machine) {
  return {std::ranges::lower_bound(effects, machine, {}, &RelocationEffect::machine),
          std::ranges::upper_bound(effects, machine, {}, &RelocationEffect::machine)};
}

}  // namespace unspool::elf
