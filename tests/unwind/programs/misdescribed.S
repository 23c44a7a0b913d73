// void misdescribed(void (*callback)(void)): its .debug_frame ignores a change of stack, as Go's
// does, and so takes a pointer to data for the return address.

.cfi_sections .debug_frame
.text
.globl misdescribed
misdescribed:
  .cfi_startproc
#if defined(__x86_64__)
  push %rsp
  call *%rdi
  pop %rax
#else
  mov x1, sp
  stp x1, x30, [sp, #-16]!
  .cfi_def_cfa_offset 16
  .cfi_offset x30, -16
  blr x0
  ldp x1, x30, [sp], #16
#endif
  ret
  .cfi_endproc

.section .note.GNU-stack, "", %progbits
