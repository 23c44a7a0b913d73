#include "arch/x86_64/assembly.inc"

// int unw_getcontext(ucontext_t*), linked only into libunwind.so.8. It stores the general
// registers as they are once it has returned, and makes no system call for the signal mask.
BEGIN_FUNCTION _Ux86_64_getcontext
  .irp n, 8, 9, 10, 11, 12, 13, 14, 15
  mov %r\n, 40+(\n-8)*8(%rdi)
  .endr
  mov %rdi, 104(%rdi)
  mov %rsi, 112(%rdi)
  mov %rbp, 120(%rdi)
  mov %rbx, 128(%rdi)
  mov %rdx, 136(%rdi)
  mov %rcx, 152(%rdi)
  lea 8(%rsp), %rax
  mov %rax, 160(%rdi)
  mov (%rsp), %rax
  mov %rax, 168(%rdi)
  /* fpregs points into the context, which tells it from a signal's. */
  lea 424(%rdi), %rax
  mov %rax, 224(%rdi)
  xor %eax, %eax
  mov %rax, 144(%rdi)
  ret
END_FUNCTION _Ux86_64_getcontext
