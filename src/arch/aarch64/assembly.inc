// What every assembly file needs: function boundaries, and the notes that keep the stack
// non-executable and branch protection on.

.macro BEGIN_FUNCTION name
  .section .text.\name, "ax", %progbits
  .globl \name
  .type \name, %function
  .p2align 4
\name:
  .cfi_startproc
  hint #34  // bti c
.endm

.macro END_FUNCTION name
  .cfi_endproc
  .size \name, . - \name
.endm

.section .note.gnu.property, "a"
  .p2align 3
  .word 4, 16, 5  // sizes of the owner and the contents, NT_GNU_PROPERTY_TYPE_0
  .asciz "GNU"
  .word 0xc0000000, 4, 7, 0  // GNU_PROPERTY_AARCH64_FEATURE_1_AND: BTI, PAC and GCS

.section .note.GNU-stack, "", %progbits
