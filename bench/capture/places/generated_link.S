// What a JIT for x86-64 would make for one link: its code, with a frame pointer and a frame of 400
// bytes, and then its .eh_frame section. All of it can be copied anywhere.

.section .rodata
.globl generated_link, generated_link_frames, generated_link_fde, generated_link_end

.p2align 4
generated_link:
.Lcode:
  push %rbp
.Lpushed:
  mov %rsp, %rbp
.Lframed:
  sub $384, %rsp
  add $8, %rdi
  call *-8(%rdi)
  leave
.Lleft:
  ret
.Lcode_end:

.p2align 3
generated_link_frames:
.Lcie:
  .long .Lfde - . - 4, 0
  .byte 1                             // version
  .asciz "zR"
  .byte 1, 0x78, 16                   // code factor, data factor -8, return address column
  .byte 1, 0x1b                       // addresses are 4 bytes, relative to themselves
  .byte 0x0c, 7, 8                    // the CFA is rsp + 8
  .byte 0x90, 1                       // the return address is at CFA - 8
.p2align 3
generated_link_fde:
.Lfde:
  .long .Lterminator - . - 4
  .long . - .Lcie
  .long .Lcode - .
  .long .Lcode_end - .Lcode
  .byte 0                             // no augmentation
  .byte 0x40 + .Lpushed - .Lcode
  .byte 0x0e, 16, 0x86, 2             // the CFA is rsp + 16, and rbp is at CFA - 16
  .byte 0x40 + .Lframed - .Lpushed
  .byte 0x0d, 6                       // the CFA is rbp + 16
  .byte 0x40 + .Lleft - .Lframed
  .byte 0x0c, 7, 8                    // the CFA is rsp + 8
.p2align 3
.Lterminator:
  .long 0
.p2align 4
generated_link_end:

.section .note.GNU-stack, "", %progbits
