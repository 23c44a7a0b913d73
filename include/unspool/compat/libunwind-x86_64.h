/* The x86-64 part of the libunwind interface. Include <libunwind.h> instead. */
#ifndef LIBUNWIND_H
#define LIBUNWIND_H

#include <inttypes.h>
#include <stddef.h>
#include <sys/types.h>
#include <ucontext.h>

#define UNW_TARGET x86_64
#define UNW_TARGET_X86_64 1
#define UNW_TDEP_CURSOR_LEN 127
#define UNW_TDEP_NUM_EH_REGS 2

/* The general registers have their DWARF numbers. */
typedef enum {
  UNW_X86_64_RAX = 0,
  UNW_X86_64_RDX = 1,
  UNW_X86_64_RCX = 2,
  UNW_X86_64_RBX = 3,
  UNW_X86_64_RSI = 4,
  UNW_X86_64_RDI = 5,
  UNW_X86_64_RBP = 6,
  UNW_X86_64_RSP = 7,
  UNW_X86_64_R8 = 8,
  UNW_X86_64_R9 = 9,
  UNW_X86_64_R10 = 10,
  UNW_X86_64_R11 = 11,
  UNW_X86_64_R12 = 12,
  UNW_X86_64_R13 = 13,
  UNW_X86_64_R14 = 14,
  UNW_X86_64_R15 = 15,
  UNW_X86_64_RIP = 16,
  /* Read-only; the same value as RSP. */
  UNW_X86_64_CFA = 17,

  UNW_TDEP_EH = UNW_X86_64_RAX,
  UNW_TDEP_BP = UNW_X86_64_RBP,
  UNW_TDEP_SP = UNW_X86_64_RSP,
  UNW_TDEP_IP = UNW_X86_64_RIP,
  UNW_TDEP_LAST_REG = UNW_X86_64_RIP
} x86_64_regnum_t;

typedef ucontext_t unw_tdep_context_t;

#include "libunwind-common.h"

#define unw_tdep_getcontext UNW_ARCH_OBJ(getcontext)

#ifdef __cplusplus
extern "C" {
#endif

int unw_tdep_getcontext(unw_tdep_context_t* context);

#ifdef __cplusplus
}
#endif

#endif
