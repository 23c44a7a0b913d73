// `sized_links` is an array of COUNT links, as in links.h. No two have frames of the same size.

.section .data.rel.ro, "aw"
.balign 8
.globl sized_links
sized_links:

.set size, 0
.rept COUNT
.set size, size + 16
.section .data.rel.ro
  .quad 1f
.text
1:
  .cfi_startproc
#if defined(__x86_64__)
  sub $(size + 8), %rsp
  .cfi_def_cfa_offset size + 16
  call *%rsi
  add $(size + 8), %rsp
#else
  str x30, [sp, #-16]!
  sub sp, sp, #(size >> 12), lsl #12
  sub sp, sp, #(size & 4095)
  .cfi_def_cfa_offset size + 16
  .cfi_offset x30, -16
  blr x1
  add sp, sp, #(size & 4095)
  add sp, sp, #(size >> 12), lsl #12
  ldr x30, [sp], #16
#endif
  ret
  .cfi_endproc
.endr

.section .note.GNU-stack, "", %progbits
