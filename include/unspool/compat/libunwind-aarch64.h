/* The AArch64 part of the libunwind interface. Include <libunwind.h> instead. */
#ifndef LIBUNWIND_H
#define LIBUNWIND_H

#include <inttypes.h>
#include <stddef.h>
#include <sys/types.h>
#include <ucontext.h>

#define UNW_TARGET aarch64
#define UNW_TARGET_AARCH64 1
#define UNW_TDEP_CURSOR_LEN 250
#define UNW_TDEP_NUM_EH_REGS 4

typedef enum {
  UNW_AARCH64_X0 = 0,
  UNW_AARCH64_X1 = 1,
  UNW_AARCH64_X2 = 2,
  UNW_AARCH64_X3 = 3,
  UNW_AARCH64_X4 = 4,
  UNW_AARCH64_X5 = 5,
  UNW_AARCH64_X6 = 6,
  UNW_AARCH64_X7 = 7,
  UNW_AARCH64_X8 = 8,
  UNW_AARCH64_X9 = 9,
  UNW_AARCH64_X10 = 10,
  UNW_AARCH64_X11 = 11,
  UNW_AARCH64_X12 = 12,
  UNW_AARCH64_X13 = 13,
  UNW_AARCH64_X14 = 14,
  UNW_AARCH64_X15 = 15,
  UNW_AARCH64_X16 = 16,
  UNW_AARCH64_X17 = 17,
  UNW_AARCH64_X18 = 18,
  UNW_AARCH64_X19 = 19,
  UNW_AARCH64_X20 = 20,
  UNW_AARCH64_X21 = 21,
  UNW_AARCH64_X22 = 22,
  UNW_AARCH64_X23 = 23,
  UNW_AARCH64_X24 = 24,
  UNW_AARCH64_X25 = 25,
  UNW_AARCH64_X26 = 26,
  UNW_AARCH64_X27 = 27,
  UNW_AARCH64_X28 = 28,
  UNW_AARCH64_X29 = 29,
  UNW_AARCH64_X30 = 30,
  UNW_AARCH64_SP = 31,
  UNW_AARCH64_PC = 32,
  UNW_AARCH64_PSTATE = 33,
  UNW_AARCH64_RA_SIGN_STATE = 34,
  UNW_AARCH64_VG = 46,
  UNW_AARCH64_V0 = 64,
  UNW_AARCH64_V1 = 65,
  UNW_AARCH64_V2 = 66,
  UNW_AARCH64_V3 = 67,
  UNW_AARCH64_V4 = 68,
  UNW_AARCH64_V5 = 69,
  UNW_AARCH64_V6 = 70,
  UNW_AARCH64_V7 = 71,
  UNW_AARCH64_V8 = 72,
  UNW_AARCH64_V9 = 73,
  UNW_AARCH64_V10 = 74,
  UNW_AARCH64_V11 = 75,
  UNW_AARCH64_V12 = 76,
  UNW_AARCH64_V13 = 77,
  UNW_AARCH64_V14 = 78,
  UNW_AARCH64_V15 = 79,
  UNW_AARCH64_V16 = 80,
  UNW_AARCH64_V17 = 81,
  UNW_AARCH64_V18 = 82,
  UNW_AARCH64_V19 = 83,
  UNW_AARCH64_V20 = 84,
  UNW_AARCH64_V21 = 85,
  UNW_AARCH64_V22 = 86,
  UNW_AARCH64_V23 = 87,
  UNW_AARCH64_V24 = 88,
  UNW_AARCH64_V25 = 89,
  UNW_AARCH64_V26 = 90,
  UNW_AARCH64_V27 = 91,
  UNW_AARCH64_V28 = 92,
  UNW_AARCH64_V29 = 93,
  UNW_AARCH64_V30 = 94,
  UNW_AARCH64_V31 = 95,
  UNW_AARCH64_FPSR = 96,
  UNW_AARCH64_FPCR = 97,
  UNW_AARCH64_CFA = UNW_AARCH64_SP,

  UNW_TDEP_EH = UNW_AARCH64_X0,
  /* X30 stands for the frame's instruction pointer, in every frame. */
  UNW_TDEP_IP = UNW_AARCH64_X30,
  UNW_TDEP_SP = UNW_AARCH64_SP,
  UNW_TDEP_LAST_REG = UNW_AARCH64_FPCR
} aarch64_regnum_t;

/* The kernel's record of the vector registers, with which `__reserved` starts. */
typedef struct {
  uint32_t _ctx_magic;
  uint32_t _ctx_size;
  uint32_t fpsr;
  uint32_t fpcr;
  uint64_t vregs[64];
} unw_fpsimd_context_t;

struct unw_sigcontext {
  uint64_t fault_address;
  uint64_t regs[31];
  uint64_t sp;
  uint64_t pc;
  uint64_t pstate;
  uint8_t __reserved[sizeof(unw_fpsimd_context_t)] __attribute__((__aligned__(16)));
};

/* The first 992 bytes of a ucontext_t, so that a pointer to one may be cast to this. */
typedef struct {
  unsigned long uc_flags;
  struct ucontext* uc_link;
  stack_t uc_stack;
  sigset_t uc_sigmask;
  struct unw_sigcontext uc_mcontext;
} unw_tdep_context_t;

#include "libunwind-common.h"

/* The libraries export no function for this. It stores what a call preserves, and a resumed
 * context continues after it with 0 as its value, at a landing pad (bti j). */
#define unw_tdep_getcontext(context)                                                         \
  __extension__({                                                                            \
    unw_tdep_context_t* unw_context_ = (context);                                            \
    register uint64_t unw_x0_ __asm__("x0") = (uint64_t)unw_context_->uc_mcontext.regs;      \
    __asm__ __volatile__(                                                                    \
        "stp xzr, x1, [x0]\n"                                                                \
        ".irp n, 2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28\n" \
        "str x\\n, [x0, #8 * \\n]\n"                                                         \
        ".endr\n"                                                                            \
        "stp x29, x30, [x0, #8 * 29]\n"                                                      \
        "mov x16, sp\n"                                                                      \
        "adr x17, 1f\n"                                                                      \
        "stp x16, x17, [x0, #8 * 31]\n"                                                      \
        "mov x16, #0x8001\n"                                                                 \
        "movk x16, #0x4650, lsl #16\n"                                                       \
        "movk x16, #528, lsl #32\n"                                                          \
        "str x16, [x0, #280]\n"                                                              \
        ".irp n, 8,9,10,11,12,13,14,15\n"                                                    \
        "str d\\n, [x0, #296 + 16 * \\n]\n"                                                  \
        "str xzr, [x0, #304 + 16 * \\n]\n"                                                   \
        ".endr\n"                                                                            \
        "mov x0, #0\n"                                                                       \
        "1: hint #36"                                                                        \
        : "+r"(unw_x0_)                                                                      \
        :                                                                                    \
        : "x16", "x17", "x30", "cc", "memory");                                              \
    (int)unw_x0_;                                                                            \
  })

#endif
