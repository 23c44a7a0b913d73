# A unit that claims the probe in stock.cpp, and has nothing to say about it.
	.section .debug_abbrev, "", %progbits
.Labbreviations:
	.byte	1, 0x11, 0	# A compile unit without children,
	.byte	0x11, 0x01	# with DW_AT_low_pc
	.byte	0x12, 0x0b	# and DW_AT_high_pc.
	.byte	0, 0, 0

	.section .debug_info, "", %progbits
.Lunit:
	.long	.Lunit_end - .Lunit - 4
	.short	4
	.long	.Labbreviations
	.byte	8, 1
	.quad	probe_second_unit
	.byte	64
.Lunit_end:

	.section .debug_aranges, "", %progbits
	.long	44
	.short	2
	.long	.Lunit
	.byte	8, 0, 0, 0, 0, 0
	.quad	probe_second_unit, 64, 0, 0

	.section .note.GNU-stack, "", %progbits
