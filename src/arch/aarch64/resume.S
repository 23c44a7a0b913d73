#include "arch/aarch64/assembly.inc"

// void save_vectors(PreservedVectors&)
.hidden unspool_arch_save_vectors
BEGIN_FUNCTION unspool_arch_save_vectors
  .irp n, 8, 9, 10, 11, 12, 13, 14, 15
  str d\n, [x0, #(\n-8)*8]
  .endr
  ret
END_FUNCTION unspool_arch_save_vectors

// void resume(const Registers&, const PreservedVectors&)
.hidden unspool_arch_resume
BEGIN_FUNCTION unspool_arch_resume
  // A walk from a signal that lands in here would mix two frames' registers.
  .cfi_undefined x30
  .irp n, 8, 9, 10, 11, 12, 13, 14, 15
  ldr d\n, [x1, #(\n-8)*8]
  .endr
  .irp n, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,18,19,20,21,22,23,24,25,26,27,28,29,30
  ldr x\n, [x0, #\n*8]
  .endr
  // Once sp has moved, a signal may overwrite the argument.
  ldp x16, x17, [x0, #31*8]
  ldr x0, [x0]
  mov sp, x16
  // Unlike a branch, a return needs no landing pad.
  ret x17
END_FUNCTION unspool_arch_resume
