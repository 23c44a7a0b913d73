#include "arch/x86_64/assembly.inc"

// void resume(const Registers&, const PreservedVectors&, Address guarded_return)
.hidden unspool_arch_resume
BEGIN_FUNCTION unspool_arch_resume
  // A walk from a signal that lands in here would mix two frames' registers.
  .cfi_undefined %rip
  mov 0*8(%rdi), %rax
  mov 1*8(%rdi), %rdx
  mov 2*8(%rdi), %rcx
  mov 3*8(%rdi), %rbx
  mov 4*8(%rdi), %rsi
  mov 6*8(%rdi), %rbp
  .irp n, 8, 9, 12, 13, 14, 15
  mov \n*8(%rdi), %r\n
  .endr
  // Once sp has moved, a signal may overwrite the argument.
  mov 7*8(%rdi), %r10
  mov 16*8(%rdi), %r11
  mov 5*8(%rdi), %rdi
  mov %r10, %rsp
  notrack jmp *%r11
END_FUNCTION unspool_arch_resume
