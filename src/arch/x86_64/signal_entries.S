#include "arch/x86_64/assembly.inc"

// arch/signal_frame.hpp describes these.
.hidden unspool_arch_signal_entries
BEGIN_FUNCTION unspool_arch_signal_entries
  .set .Lnumber, 0
  .rept 256
  .if .Lnumber
  .p2align 4
  _CET_ENDBR
  .endif
  mov $.Lnumber, %ecx
  jmp 1f
  .set .Lnumber, .Lnumber + 1
  .endr
1:
  // Turns alignment checks off. Setting the flags is slow, and is seldom needed.
  pushfq
  .cfi_adjust_cfa_offset 8
  btrl $18, (%rsp)
  jnc 2f
  popfq
  .cfi_adjust_cfa_offset -8
  pushfq
  .cfi_adjust_cfa_offset 8
2:
  // A SignalArrival. Its frame pointer is not needed here.
  movq $0, (%rsp)
  .irp name, rcx, rdx, rsi, rdi
  push %\name
  .cfi_adjust_cfa_offset 8
  .endr
  mov %rsp, %rdi
  call unspool_place_signal
  add %rax, %rsp
  mov %rsp, %rdi
  call unspool_start_handler
  mov %rax, %r11
  .irp name, rdi, rsi, rdx, rcx, rax
  pop %\name
  .cfi_adjust_cfa_offset -8
  .endr
  jmp *%r11
END_FUNCTION unspool_arch_signal_entries
