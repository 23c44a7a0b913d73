#include "arch/x86_64/assembly.inc"

// void save_registers(Registers&)
.hidden unspool_arch_save_registers
BEGIN_FUNCTION unspool_arch_save_registers
  mov %rbx, 3*8(%rdi)
  mov %rbp, 6*8(%rdi)
  lea 8(%rsp), %rax
  mov %rax, 7*8(%rdi)
  mov %r12, 12*8(%rdi)
  mov %r13, 13*8(%rdi)
  mov %r14, 14*8(%rdi)
  mov %r15, 15*8(%rdi)
  mov (%rsp), %rax
  mov %rax, 16*8(%rdi)
  ret
END_FUNCTION unspool_arch_save_registers

// void call_on_stack(void* argument, void (*function)(void*), void* top)
.hidden unspool_arch_call_on_stack
BEGIN_FUNCTION unspool_arch_call_on_stack
  push %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset %rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  mov %rdx, %rsp
  call *%rsi
  leave
  .cfi_def_cfa %rsp, 8
  .cfi_restore %rbp
  ret
END_FUNCTION unspool_arch_call_on_stack
