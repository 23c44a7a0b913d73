// LINK_COUNT functions like those of chain.cpp, which would take a compiler too long. Their frames
// come in FRAME_SIZES sizes. LINK_SET names the build.

.section .data.rel.ro, "aw"
.p2align 3
.globl LINK_SET
LINK_SET:
  .quad links, LINK_COUNT
links:

.macro LINK
  .set size, (\@ * 37 % FRAME_SIZES) * 16 + 8
  .text
  .p2align 4
0:
  .cfi_startproc
#if defined(__x86_64__)
  sub $size, %rsp
  .cfi_def_cfa_offset size + 8
  add $8, %rdi
  call *-8(%rdi)
  add $size, %rsp
#else
  sub sp, sp, #size + 8
  str x30, [sp]
  .cfi_def_cfa_offset size + 8
  .cfi_offset x30, -(size + 8)
  ldr x1, [x0], #8
  blr x1
  ldr x30, [sp]
  add sp, sp, #size + 8
#endif
  ret
  .cfi_endproc
  .section .data.rel.ro
  .quad 0b
.endm

.rept LINK_COUNT
  LINK
.endr

.section .note.GNU-stack, "", %progbits
