// void NAME(void* argument, void (*run)(void*), char* top): calls run(argument) with sp at `top`,
// as a careless fiber library would. Nothing says that this frame is the stack's outermost.

.macro entry name, has_cfi, describes_push=0
.globl \name
.type \name, %function
\name:
.if \has_cfi
  .cfi_startproc
.endif
#if defined(__x86_64__)
  push %rbx
.if \describes_push
  .cfi_def_cfa_offset 16
.endif
  mov %rsp, %rbx
  mov %rdx, %rsp
  call *%rsi
  mov %rbx, %rsp
  pop %rbx
#else
  stp x19, x30, [sp, #-16]!
.if \describes_push
  .cfi_def_cfa_offset 16
  .cfi_offset x30, -8
.endif
  mov x19, sp
  mov sp, x2
  blr x1
  mov sp, x19
  ldp x19, x30, [sp], #16
#endif
  ret
.if \has_cfi
  .cfi_endproc
.endif
.size \name, . - \name
.endm

.text
entry enter_with_default_cfi, 1
entry enter_with_cfi_of_push, 1, 1
entry enter_without_cfi, 0

.section .note.GNU-stack, "", %progbits
