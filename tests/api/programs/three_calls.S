// outer calls middle, which keeps a frame pointer, and that calls leaf. The test knows the frames.
	.text
	.globl outer, middle, leaf, in_outer, in_middle, in_epilogue
#ifdef __x86_64__
#define RETURN_ADDRESS rip
#else
#define RETURN_ADDRESS x30
#endif

	.type outer, %function
outer:
	.cfi_startproc
	.cfi_undefined RETURN_ADDRESS
#ifdef __x86_64__
	call middle
#else
	bl middle
#endif
in_outer:
	nop
	.cfi_endproc
	.size outer, . - outer

	.type middle, %function
middle:
	.cfi_startproc
#ifdef __x86_64__
	push %rbp
	mov %rsp, %rbp
	.cfi_def_cfa rbp, 16
	.cfi_offset rbp, -16
	call leaf
#else
	stp x29, x30, [sp, -16]!
	mov x29, sp
	.cfi_def_cfa x29, 16
	.cfi_offset x29, -16
	.cfi_offset x30, -8
	bl leaf
#endif
in_middle:
	.cfi_endproc
	.size middle, . - middle

	.type leaf, %function
leaf:
	.cfi_startproc
#ifdef __x86_64__
	push %rbp
	.cfi_def_cfa_offset 16
	.cfi_offset rbp, -16
	pop %rbp
	.cfi_def_cfa_offset 8
#else
	nop
#endif
#ifdef LEAF_IS_OUTERMOST
	.cfi_undefined RETURN_ADDRESS
#endif
in_epilogue:
	ret
	.cfi_endproc
	.size leaf, . - leaf
