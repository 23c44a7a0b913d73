#include "arch/aarch64/assembly.inc"

// bool copy_words(Address to, const void* from, size_t count)
// It goes from the top down, so that it meets a guard page before the memory beyond.
.hidden unspool_arch_copy_words
BEGIN_FUNCTION unspool_arch_copy_words
1:
  sub x2, x2, #1
  ldr x3, [x1, x2, lsl #3]
  str x3, [x0, x2, lsl #3]
  cbnz x2, 1b
  mov w0, #1
  ret
.globl unspool_arch_copy_has_failed
.hidden unspool_arch_copy_has_failed
unspool_arch_copy_has_failed:
  mov w0, #0
  ret
END_FUNCTION unspool_arch_copy_words
