# Symbols of every awkward kind, in a library without debug information.
	.text
	.globl	exported, __exported
	.weak	weak_name
	.type	exported, %function
	.type	__exported, %function
	.type	weak_name, %function
	.type	__GI_exported, %function
__GI_exported:
__exported:
weak_name:
exported:
	.fill	8
inner_label:
	.fill	8
	.size	exported, 16
	.size	__exported, 16
	.size	weak_name, 16
	.size	__GI_exported, 16
	# No symbol covers these.
	.fill	16

	.globl	sizeless
sizeless:
	.fill	16

	.type	internal, %function
internal:
	.fill	16
	.size	internal, 16

	.data
	.globl	table
	.type	table, %object
table:
	.fill	24
	.size	table, 24
	.fill	8

	.section .note.GNU-stack, "", %progbits
