// void enter_linked(void* argument, void (*run)(void*), char* top): calls run(argument) with sp at
// `top`. Its tables lead back to the caller's stack.

.text
.globl enter_linked
.type enter_linked, %function
enter_linked:
  .cfi_startproc
#if defined(__x86_64__)
  push %rbp
  mov %rsp, %rbp
  .cfi_def_cfa %rbp, 16
  .cfi_offset %rbp, -16
  mov %rdx, %rsp
  call *%rsi
  leave
#else
  stp x29, x30, [sp, #-16]!
  mov x29, sp
  .cfi_def_cfa x29, 16
  .cfi_offset x29, -16
  .cfi_offset x30, -8
  mov sp, x2
  blr x1
  mov sp, x29
  ldp x29, x30, [sp], #16
#endif
  ret
  .cfi_endproc
.size enter_linked, . - enter_linked

.section .note.GNU-stack, "", %progbits
