#pragma once

#include "base/byte_reader.hpp"

namespace unspool::dwarf {

/// The contents of the .debug_* sections that naming an address needs; empty where absent.
struct DebugSections {
  Bytes info;
  Bytes abbrev;
  Bytes addr;
  Bytes aranges;
  Bytes cu_index;
  Bytes line;
  Bytes line_str;
  Bytes ranges;
  Bytes rnglists;
  Bytes str;
  Bytes str_offsets;
  /// The .debug_str of the file into which dwz has moved what several files share.
  Bytes supplementary_str;
  /// Where the unit's location lists start in the section of a .dwp file.
  uint64_t locations_offset = 0;
  /// Whether `info` is the .debug_types of DWARF 4.
  bool is_of_types = false;
  std::endian order = std::endian::little;

  ByteReader reader(Bytes section, uint64_t offset = 0) const {
    ByteReader in(section, order);
    in.seek(offset);
    return in;
  }
};

}  // namespace unspool::dwarf
