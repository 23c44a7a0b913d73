// What every assembly file needs: function boundaries, and the notes that keep the stack
// non-executable and control-flow protection on.

#include <cet.h>

.macro BEGIN_FUNCTION name
  .section .text.\name, "ax", @progbits
  .globl \name
  .type \name, @function
  .p2align 4
\name:
  .cfi_startproc
  _CET_ENDBR
.endm

.macro END_FUNCTION name
  .cfi_endproc
  .size \name, . - \name
.endm

.section .note.GNU-stack, "", @progbits
