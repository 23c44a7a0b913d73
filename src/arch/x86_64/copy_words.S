#include "arch/x86_64/assembly.inc"

// bool copy_words(Address to, const void* from, size_t count)
// It goes from the top down, so that it meets a guard page before the memory beyond.
.hidden unspool_arch_copy_words
BEGIN_FUNCTION unspool_arch_copy_words
1:
  mov -8(%rsi,%rdx,8), %rax
  mov %rax, -8(%rdi,%rdx,8)
  dec %rdx
  jnz 1b
  mov $1, %eax
  ret
.globl unspool_arch_copy_has_failed
.hidden unspool_arch_copy_has_failed
unspool_arch_copy_has_failed:
  xor %eax, %eax
  ret
END_FUNCTION unspool_arch_copy_words
