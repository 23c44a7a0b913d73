# One unit of split DWARF 5, laid out as gcc 10 and older do: the range lists stay with the
# skeleton. With --defsym GCC=8, the addresses and the string offsets have no header either.
# --defsym UNIT=1 and UNIT=2 give two units that can be linked together.
#
# outer_N is four instructions long, and inner_N is inlined into the second and the fourth.

  .altmacro
  .macro unit number
  .file 1 "unit\number\().c"
  .text
  .globl outer_\number
outer_\number:
.Lstart:
  .loc 1 20
  nop
.Lfirst:
  .loc 1 10
  nop
.Lbetween:
  .loc 1 22
  nop
.Lsecond:
  .globl probe_\number
probe_\number:
  .loc 1 11
  nop
.Lend:
  .size outer_\number, .Lend - .Lstart

  .section .debug_info
  .long 2f - 1f
1:.short 5
  .byte 4, 8  # DW_UT_skeleton, the size of an address
  .long .Lskeleton_abbreviations
  .quad \number  # The unit's ID
  .uleb128 1
  .quad .Lstart, .Lend - .Lstart
  .long .Llines
  .string "unit\number\().dwo"
  .long .Laddresses, .Lrange_offsets
2:

  .section .debug_abbrev
.Lskeleton_abbreviations:
  .uleb128 1, 0x4a, 0  # DW_TAG_skeleton_unit
  .uleb128 0x11, 0x01, 0x12, 0x07  # low_pc, high_pc
  .uleb128 0x10, 0x17, 0x76, 0x08  # stmt_list, dwo_name
  .if GCC > 8
  .uleb128 0x73, 0x17  # addr_base
  .else
  .uleb128 0x2133, 0x17  # GNU_addr_base
  .endif
  .uleb128 0x74, 0x17, 0, 0, 0  # rnglists_base

  .section .debug_line
.Llines:

  .section .debug_addr
  .if GCC > 8
  .long 12
  .short 5
  .byte 8, 0
  .endif
.Laddresses:
  .quad .Lstart

  .section .debug_rnglists
  .long 2f - 1f
1:.short 5
  .byte 8, 0
  .long 1
.Lrange_offsets:
  .long 4
  .byte 6  # DW_RLE_start_end
  .quad .Lfirst, .Lbetween
  .byte 6
  .quad .Lsecond, .Lend
  .byte 0
2:

  .section .debug_info.dwo, "e"
.Lsplit:
  .long 2f - 1f
1:.short 5
  .byte 5, 8  # DW_UT_split_compile
  .long 0
  .quad \number
  .uleb128 1, 0
.Linner:
  .uleb128 2, 2
  .uleb128 3, 1, 0, .Lend - .Lstart
  .uleb128 4
  .long .Linner - .Lsplit
  .uleb128 0, 1, 21
  .byte 0, 0
2:

  .section .debug_abbrev.dwo, "e"
  .if GCC > 8
  string_index = 0x1a  # DW_FORM_strx
  address_index = 0x1b  # DW_FORM_addrx
  .else
  string_index = 0x1f02  # DW_FORM_GNU_str_index
  address_index = 0x1f01  # DW_FORM_GNU_addr_index
  .endif
  .uleb128 1, 0x11, 1, 0x03, string_index, 0, 0  # DW_TAG_compile_unit: name
  .uleb128 2, 0x2e, 0, 0x03, string_index, 0, 0  # DW_TAG_subprogram: name
  .uleb128 3, 0x2e, 1, 0x03, string_index, 0x11, address_index, 0x12, 0x0f, 0, 0  # and its code
  .uleb128 4, 0x1d, 0, 0x31, 0x13, 0x55, 0x23  # DW_TAG_inlined_subroutine: origin, ranges
  .uleb128 0x58, 0x0f, 0x59, 0x0f, 0, 0, 0  # call_file, call_line

  .section .debug_str_offsets.dwo, "e"
  .if GCC > 8
  .long 16
  .short 5, 0
  .endif
  .long 0, 2f - 1f, 3f - 1f

  .section .debug_str.dwo, "e"
1:.string "unit\number\().c"
2:.string "outer_\number"
3:.string "inner_\number"
  .endm

  unit %UNIT
