#include "arch/aarch64/assembly.inc"

// arch/signal_frame.hpp describes these.
.hidden unspool_arch_signal_entries
BEGIN_FUNCTION unspool_arch_signal_entries
  .set .Lnumber, 0
  .rept 256
  .if .Lnumber
  .p2align 4
  hint #34  // bti c
  .endif
  mov x3, #.Lnumber
  b 1f
  .set .Lnumber, .Lnumber + 1
  .endr
1:
  // A SignalArrival.
  stp x0, x1, [sp, #-48]!
  .cfi_def_cfa_offset 48
  stp x2, x3, [sp, #16]
  stp x29, x30, [sp, #32]
  .cfi_offset x29, -16
  .cfi_offset x30, -8
  mov x0, sp
  bl unspool_place_signal
  add sp, sp, x0
  ldr x29, [sp, #32]
  mov x0, sp
  bl unspool_start_handler
  mov x16, x0
  ldp x2, x3, [sp, #16]
  ldr x30, [sp, #40]
  ldp x0, x1, [sp], #48
  .cfi_def_cfa_offset 0
  .cfi_restore x29
  .cfi_restore x30
  br x16
END_FUNCTION unspool_arch_signal_entries
