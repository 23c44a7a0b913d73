// Code that no compiler would write.

#if defined(__x86_64__)

.text
// void without_cfi(void (*callback)(void)): keeps a frame pointer and nothing else.
.globl without_cfi, without_cfi_end
without_cfi:
  push %rbp
  mov %rsp, %rbp
  sub $48, %rsp
  call *%rdi
  leave
  ret
without_cfi_end:

// void without_anything(void (*callback)(void)): its computed jumps hide its frame from analysis.
.globl without_anything
without_anything:
  push %rbp
  mov $1, %ebp
  lea 1f(%rip), %rax
  jmp *%rax
1:
  call *%rdi
  lea 2f(%rip), %rax
  jmp *%rax
2:
  pop %rbp
  ret

// void faulting_leaf(void): has neither CFI nor a frame.
.globl faulting_leaf
faulting_leaf:
  ud2

// void based_on_other_register(void (*callback)(void))
.globl based_on_other_register
based_on_other_register:
  .cfi_startproc
  push %rbx
  .cfi_def_cfa_offset 16
  .cfi_offset %rbx, -16
  mov %rsp, %rbx
  .cfi_def_cfa_register %rbx
  sub $64, %rsp
  call *%rdi
  mov %rbx, %rsp
  pop %rbx
  .cfi_def_cfa %rsp, 8
  ret
  .cfi_endproc

// void ends_in_call(void (*never_returns)(void)): its return address is the start of trap_at_entry.
.globl ends_in_call, trap_at_entry
ends_in_call:
  .cfi_startproc
  sub $72, %rsp
  .cfi_def_cfa_offset 80
  call *%rdi
  .cfi_endproc
trap_at_entry:
  .cfi_startproc
  ud2
  .cfi_endproc

#else

.text
.globl without_cfi, without_cfi_end
without_cfi:
  hint #34
  stp x29, x30, [sp, #-64]!
  mov x29, sp
  blr x0
  ldp x29, x30, [sp], #64
  ret
without_cfi_end:

.globl without_anything
without_anything:
  stp x29, x30, [sp, #-16]!
  mov x29, #1
  blr x0
  ldp x29, x30, [sp], #16
  ret

.globl faulting_leaf
faulting_leaf:
  udf #0

.globl based_on_other_register
based_on_other_register:
  .cfi_startproc
  stp x19, x30, [sp, #-16]!
  .cfi_def_cfa_offset 16
  .cfi_offset x19, -16
  .cfi_offset x30, -8
  mov x19, sp
  .cfi_def_cfa_register x19
  sub sp, sp, #64
  blr x0
  mov sp, x19
  ldp x19, x30, [sp], #16
  ret
  .cfi_endproc

.globl ends_in_call, trap_at_entry
ends_in_call:
  .cfi_startproc
  str x30, [sp, #-80]!
  .cfi_def_cfa_offset 80
  .cfi_offset x30, -80
  blr x0
  .cfi_endproc
trap_at_entry:
  .cfi_startproc
  udf #0
  .cfi_endproc

#endif

.type ends_in_call, %function
.size ends_in_call, trap_at_entry - ends_in_call
.type trap_at_entry, %function
.size trap_at_entry, 2

.section .note.GNU-stack, "", %progbits
