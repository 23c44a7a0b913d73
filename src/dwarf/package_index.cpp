#include "dwarf/package_index.hpp"

namespace unspool::dwarf {
namespace {

constexpr Error corrupt{ErrorKind::malformed, "corrupt .debug_cu_index"};
constexpr size_t header_size = 16;
constexpr uint32_t locations_column = 5;

Bytes* section_of_column(DebugSections& sections, uint32_t column, bool is_gnu) {
  switch (column) {
    case 1:
      return &sections.info;
    case 3:
      return &sections.abbrev;
    case 6:
      return &sections.str_offsets;
    case 8:
      return is_gnu ? nullptr : &sections.rnglists;
    default:
      return nullptr;
  }
}

/// The unit's row, counted from 1, in the hash table that follows the header; 0 if it has none.
uint64_t find_row(const DebugSections& package, uint64_t slot_count, uint64_t dwo_id) {
  const uint64_t mask = slot_count - 1;
  const uint64_t step = ((dwo_id >> 32) & mask) | 1;
  for (uint64_t tries = 0, slot = dwo_id & mask; tries < slot_count; ++tries) {
    const uint64_t id = package.reader(package.cu_index, header_size + slot * 8).u64();
    const uint64_t row =
        package.reader(package.cu_index, header_size + slot_count * 8 + slot * 4).u32();
    if (row == 0 || id == dwo_id) return row;
    slot = (slot + step) & mask;
  }
  return 0;
}

}  // namespace

Result<DebugSections> find_in_package(const DebugSections& package, uint64_t dwo_id) {
  ByteReader in = package.reader(package.cu_index);
  const bool is_gnu = in.u32() == 2;
  if (!is_gnu && package.reader(package.cu_index).u16() != 5) {
    return Error{ErrorKind::bad_version, "unknown version of .debug_cu_index"};
  }
  const uint64_t column_count = in.u32();
  const uint64_t row_count = in.u32();
  const uint64_t slot_count = in.u32();
  in.skip(slot_count * 12);
  ByteReader columns = in.sub_reader(column_count * 4);
  if (!in.ok()) return corrupt;

  const uint64_t row = find_row(package, slot_count, dwo_id);
  if (row == 0) return Error{ErrorKind::not_found, "the .dwp file lacks a unit"};
  ByteReader offsets = in;
  ByteReader sizes = in;
  offsets.skip((row - 1) * column_count * 4);
  sizes.skip((row_count + row - 1) * column_count * 4);

  DebugSections narrowed = package;
  while (!columns.at_end()) {
    const uint32_t column = columns.u32();
    Bytes* section = section_of_column(narrowed, column, is_gnu);
    const uint32_t offset = offsets.u32();
    const uint32_t size = sizes.u32();
    if (column == locations_column) narrowed.locations_offset = offset;
    if (section == nullptr) continue;
    const auto part = slice(*section, offset, size);
    if (!part || !sizes.ok()) return corrupt;
    *section = *part;
  }
  return narrowed;
}

}  // namespace unspool::dwarf
