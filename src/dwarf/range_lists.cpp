#include "dwarf/range_lists.hpp"

namespace unspool::dwarf {
namespace {

constexpr Error corrupt_list{ErrorKind::malformed, "corrupt address ranges in debug information"};

enum class RangeListEntry : uint8_t {
  end_of_list,
  base_addressx,
  startx_endx,
  startx_length,
  offset_pair,
  base_address,
  start_end,
  start_length,
};

bool is_live(AddressRange range, AddressRange code) {
  return !range.empty() && code.contains(range.start);
}

}  // namespace

/// .debug_ranges, before DWARF 5.
Status RangeReader::read_pairs(const Unit& unit, uint64_t offset, Visit visit) {
  const size_t size = unit.header.encoding.address_size;
  const uint64_t selects_base = UINT64_MAX >> (64 - size * 8);
  ByteReader in = unit.sections->reader(unit.sections->ranges, unit.ranges_base + offset);
  FileAddress base = unit.base_address;
  while (true) {
    const uint64_t start = in.sized(size);
    const uint64_t end = in.sized(size);
    if (!in.ok() || ++items_read_ > unit.sections->ranges.size()) return corrupt_list;
    if (start == 0 && end == 0) return {};
    if (start == selects_base) {
      base = end;
    } else if (const AddressRange range{base + start, base + end}; is_live(range, code_)) {
      UNSPOOL_CHECK(visit(range));
    }
  }
}

/// .debug_rnglists.
Status RangeReader::read_list(const Unit& unit, uint64_t offset, Visit visit) {
  ByteReader in = unit.sections->reader(unit.sections->rnglists, offset);
  const auto direct = [&] { return in.sized(unit.header.encoding.address_size); };
  const auto indexed = [&] { return unit.indexed_address(in.uleb128()).value_or(UINT64_MAX); };
  FileAddress base = unit.base_address;
  bool base_is_live = true;
  while (true) {
    using enum RangeListEntry;
    if (++items_read_ > unit.sections->rnglists.size()) return corrupt_list;
    AddressRange range;
    switch (const RangeListEntry kind{in.u8()}; kind) {
      case end_of_list:
        return in.ok() ? Status() : corrupt_list;
      case base_addressx:
      case base_address:
        base = kind == base_address ? direct() : indexed();
        base_is_live = code_.contains(base);
        continue;
      case offset_pair:
        range = {base + in.uleb128(), base + in.uleb128()};
        if (!base_is_live) continue;
        break;
      case startx_endx:
        range = {indexed(), indexed()};
        break;
      case start_end:
        range = {direct(), direct()};
        break;
      case startx_length:
      case start_length:
        range.start = kind == start_length ? direct() : indexed();
        range.end = range.start + in.uleb128();
        break;
      default:
        return corrupt_list;
    }
    if (in.ok() && is_live(range, code_)) UNSPOOL_CHECK(visit(range));
  }
}

Status RangeReader::read(const Unit& unit, const CodeAttributes& attributes, Visit visit) {
  const Encoding encoding = unit.header.encoding;
  if (attributes.ranges) {
    uint64_t offset = attributes.ranges.number;
    if (encoding.version < 5) return read_pairs(unit, offset, visit);
    if (attributes.ranges.form == Form::rnglistx) {
      ByteReader table = unit.sections->reader(unit.sections->rnglists,
                                               unit.rnglists_base + offset * encoding.offset_size);
      offset = unit.rnglists_base + table.sized(encoding.offset_size);
      if (!table.ok()) return corrupt_list;
    }
    return read_list(unit, offset, visit);
  }

  const auto start = unit.address(attributes.low_pc);
  if (!start || !attributes.high_pc) return {};
  // DW_AT_high_pc is either an address or a length.
  const AddressRange range{
      *start, unit.address(attributes.high_pc).value_or(*start + attributes.high_pc.number)};
  return is_live(range, code_) ? visit(range) : Status();
}

Status for_each_unit_range(const DebugSections& sections, AddressRange code,
                           FunctionRef<Status(AddressRange, uint64_t)> visit) {
  for (ByteReader sets = sections.reader(sections.aranges); !sets.at_end();) {
    Encoding encoding;
    ByteReader in = sets.sub_reader(read_unit_length(sets, encoding));
    const uint16_t version = in.u16();
    const uint64_t unit_offset = in.sized(encoding.offset_size);
    const size_t size = in.u8();
    const uint8_t segment_size = in.u8();
    if (!in.ok() || version != 2 || segment_size != 0 || (size != 4 && size != 8)) continue;

    const size_t header_size = in.offset() + (encoding.offset_size == 8 ? 12 : 4);
    in.skip(align_up(header_size, 2 * size) - header_size);
    // A pair of zeros is meant to end the set, but discarded code leaves some in its middle.
    while (in.remaining() >= 2 * size) {
      const uint64_t start = in.sized(size);
      const AddressRange range{start, start + in.sized(size)};
      if (is_live(range, code)) UNSPOOL_CHECK(visit(range, unit_offset));
    }
  }
  return {};
}

}  // namespace unspool::dwarf
