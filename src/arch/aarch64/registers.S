#include "arch/aarch64/assembly.inc"

// void save_registers(Registers&)
.hidden unspool_arch_save_registers
BEGIN_FUNCTION unspool_arch_save_registers
  stp x19, x20, [x0, #19*8]
  stp x21, x22, [x0, #21*8]
  stp x23, x24, [x0, #23*8]
  stp x25, x26, [x0, #25*8]
  stp x27, x28, [x0, #27*8]
  stp x29, x30, [x0, #29*8]
  mov x1, sp
  stp x1, x30, [x0, #31*8]
  ret
END_FUNCTION unspool_arch_save_registers

// void call_on_stack(void* argument, void (*function)(void*), void* top)
.hidden unspool_arch_call_on_stack
BEGIN_FUNCTION unspool_arch_call_on_stack
  stp x29, x30, [sp, #-16]!
  .cfi_def_cfa_offset 16
  .cfi_offset x29, -16
  .cfi_offset x30, -8
  mov x29, sp
  .cfi_def_cfa_register x29
  mov sp, x2
  blr x1
  mov sp, x29
  .cfi_def_cfa_register sp
  ldp x29, x30, [sp], #16
  .cfi_def_cfa_offset 0
  .cfi_restore x29
  .cfi_restore x30
  ret
END_FUNCTION unspool_arch_call_on_stack
