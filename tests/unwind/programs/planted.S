/* Assembly that leaves something other than a return address where the tables expect one.

   void call_above_word(uintptr_t word, void (*function)(void));
   void jump_to_stack(char* top, void (*function)(void), uintptr_t return_address);
   bare_exit: a fiber's exit in the manner of Boost.Context's, without tables or a symbol's start.
   packed_function: starts where the tables of another end. */

  .text
  .globl call_above_word, jump_to_stack, bare_exit, packed_function
  .hidden bare_exit
  .type call_above_word, %function
  .type jump_to_stack, %function
  .type packed_function, %function

#ifdef __x86_64__
call_above_word:
  .cfi_startproc
  push %rdi
  call *%rsi
  pop %rdi
  ret
  .cfi_endproc
  .size call_above_word, . - call_above_word

packed_function:
  .cfi_startproc
  ret
  .cfi_endproc
  .size packed_function, . - packed_function

jump_to_stack:
  mov %rdi, %rsp
  push %rdx
  .fill 8, 1, 0x90
  jmp *%rsi
bare_exit:
  xor %edi, %edi
  call _exit@PLT
  hlt
  .size jump_to_stack, . - jump_to_stack
#else
call_above_word:
  .cfi_startproc
  sub sp, sp, 32
  stp x0, x30, [sp, 8]
  .cfi_def_cfa_offset 16
  .cfi_offset 30, -8
  blr x1
  ldr x30, [sp, 16]
  add sp, sp, 32
  ret
  .cfi_endproc
  .size call_above_word, . - call_above_word

packed_function:
  .cfi_startproc
  ret
  .cfi_endproc
  .size packed_function, . - packed_function

jump_to_stack:
  mov sp, x0
  mov x30, x2
  br x1
bare_exit:
  mov x0, 0
  bl _exit
  .size jump_to_stack, . - jump_to_stack
#endif

  .section .note.GNU-stack, "", %progbits
