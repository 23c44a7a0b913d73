#pragma once

#include <cstdint>

// The codes of DWARF 5, chapter 7, and of the GNU extensions, that naming an address needs.

namespace unspool::dwarf {

/// What an entry of .debug_info describes.
enum class Tag : uint16_t {
  class_type = 0x02,
  compile_unit = 0x11,
  structure_type = 0x13,
  union_type = 0x17,
  inlined_subroutine = 0x1d,
  module = 0x1e,
  subprogram = 0x2e,
  name_space = 0x39,
  partial_unit = 0x3c,
  call_site = 0x48,
  gnu_call_site = 0x4109,
};

enum class Attribute : uint64_t {
  sibling = 0x01,
  name = 0x03,
  stmt_list = 0x10,
  low_pc = 0x11,
  high_pc = 0x12,
  language = 0x13,
  comp_dir = 0x1b,
  inline_kind = 0x20,
  producer = 0x25,
  abstract_origin = 0x31,
  decl_file = 0x3a,
  decl_line = 0x3b,
  declaration = 0x3c,
  external = 0x3f,
  specification = 0x47,
  ranges = 0x55,
  call_column = 0x57,
  call_file = 0x58,
  call_line = 0x59,
  linkage_name = 0x6e,
  str_offsets_base = 0x72,
  addr_base = 0x73,
  rnglists_base = 0x74,
  dwo_name = 0x76,
  call_all_calls = 0x7a,
  call_all_source_calls = 0x7b,
  call_all_tail_calls = 0x7c,
  call_return_pc = 0x7d,
  call_origin = 0x7f,
  call_pc = 0x81,
  call_tail_call = 0x82,
  mips_linkage_name = 0x2007,
  gnu_tail_call = 0x2115,
  gnu_all_tail_call_sites = 0x2116,
  gnu_all_call_sites = 0x2117,
  gnu_all_source_call_sites = 0x2118,
  gnu_dwo_name = 0x2130,
  gnu_dwo_id = 0x2131,
  gnu_ranges_base = 0x2132,
  gnu_addr_base = 0x2133,
  gnu_discriminator = 0x2136,
};

/// How an attribute's value is stored.
enum class Form : uint64_t {
  none = 0x00,
  addr = 0x01,
  block2 = 0x03,
  block4 = 0x04,
  data2 = 0x05,
  data4 = 0x06,
  data8 = 0x07,
  string = 0x08,
  block = 0x09,
  block1 = 0x0a,
  data1 = 0x0b,
  flag = 0x0c,
  sdata = 0x0d,
  strp = 0x0e,
  udata = 0x0f,
  ref_addr = 0x10,
  ref1 = 0x11,
  ref2 = 0x12,
  ref4 = 0x13,
  ref8 = 0x14,
  ref_udata = 0x15,
  indirect = 0x16,
  sec_offset = 0x17,
  exprloc = 0x18,
  flag_present = 0x19,
  strx = 0x1a,
  addrx = 0x1b,
  ref_sup4 = 0x1c,
  strp_sup = 0x1d,
  data16 = 0x1e,
  line_strp = 0x1f,
  ref_sig8 = 0x20,
  implicit_const = 0x21,
  loclistx = 0x22,
  rnglistx = 0x23,
  ref_sup8 = 0x24,
  strx1 = 0x25,
  strx2 = 0x26,
  strx3 = 0x27,
  strx4 = 0x28,
  addrx1 = 0x29,
  addrx2 = 0x2a,
  addrx3 = 0x2b,
  addrx4 = 0x2c,
  gnu_addr_index = 0x1f01,
  gnu_str_index = 0x1f02,
  gnu_ref_alt = 0x1f20,
  gnu_strp_alt = 0x1f21,
};

/// Whether a DW_AT_language is C89, C, C99, C11 or C17.
constexpr bool is_c_language(uint64_t code) {
  return code == 0x01 || code == 0x02 || code == 0x0c || code == 0x1d || code == 0x2c;
}

/// The DW_AT_language that assemblers give, for any machine.
inline constexpr uint64_t assembly_language = 0x8001;

enum class UnitType : uint8_t {
  compile = 1,
  type = 2,
  partial = 3,
  skeleton = 4,
  split_compile = 5,
  split_type = 6,
};

}  // namespace unspool::dwarf
