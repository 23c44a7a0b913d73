#include "arch/aarch64/assembly.inc"

// void save_vectors(PreservedVectors&)
.hidden unspool_arch_save_vectors
BEGIN_FUNCTION unspool_arch_save_vectors
  .irp n, 8, 9, 10, 11, 12, 13, 14, 15
  str d\n, [x0, #(\n-8)*8]
  .endr
  ret
END_FUNCTION unspool_arch_save_vectors

// void resume(const Registers&, const PreservedVectors&, Address guarded_return)
.hidden unspool_arch_resume
BEGIN_FUNCTION unspool_arch_resume
  // A walk from a signal that lands in here would mix two frames' registers.
  .cfi_undefined x30
  // The zero flag says to leave by a return. Unlike a branch, that needs no landing pad.
  cmp x2, #0
  b.eq 3f
1:
  mrs x3, s3_3_c2_c5_1  // GCSPR_EL0
  cmp x3, x2
  b.hs 2f
  sysl xzr, #3, c7, c7, #1  // gcspopm
  b 1b
2:
  // The guarded control stack allows a return only to where the call came from.
  ldr x3, [x2]
  ldr x4, [x0, #32*8]
  cmp x3, x4
  b.eq 3f
  sysl xzr, #3, c7, c7, #1
3:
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
  b.ne 4f
  ret x17
4:
  br x17
END_FUNCTION unspool_arch_resume
