#include "dwarf/unit.hpp"

#include "dwarf/entry_cursor.hpp"

namespace unspool::dwarf {
namespace {

/// Where a split unit's string offsets start: after the header, which gcc 8 and older leave out.
uint64_t start_of_string_offsets(const DebugSections& sections) {
  ByteReader in = sections.reader(sections.str_offsets);
  Encoding encoding;
  // Without it the section starts with the offset of the first string, which is 0.
  const bool has_header = read_unit_length(in, encoding) != 0 && in.u16() == 5;
  return has_header ? in.offset() + 2 : 0;
}

}  // namespace

std::optional<uint64_t> next_unit_offset(const DebugSections& sections, uint64_t offset) {
  ByteReader in = sections.reader(sections.info, offset);
  Encoding encoding;
  in.skip(read_unit_length(in, encoding));
  return in.ok() ? std::optional(in.offset()) : std::nullopt;
}

Result<UnitHeader> UnitHeader::parse(const DebugSections& sections, uint64_t offset) {
  const auto end = next_unit_offset(sections, offset);
  if (!end) return Error{ErrorKind::truncated, "a unit runs past the end of .debug_info"};
  if (*end - offset > UINT32_MAX) return Error{ErrorKind::too_large, "a unit is over 4 GiB"};

  UnitHeader header;
  header.offset = offset;
  header.bytes = sections.info.subspan(offset, *end - offset);
  Encoding& encoding = header.encoding;
  ByteReader in = sections.reader(header.bytes);
  read_unit_length(in, encoding);
  encoding.version = in.u16();
  if (encoding.version < 2 || encoding.version > 5) {
    return Error{ErrorKind::bad_version, "a unit has an unknown DWARF version"};
  }
  if (encoding.version == 5) {
    header.type = UnitType{in.u8()};
    encoding.address_size = in.u8();
    header.abbreviations_offset = in.sized(encoding.offset_size);
  } else {
    header.abbreviations_offset = in.sized(encoding.offset_size);
    encoding.address_size = in.u8();
  }
  if (header.type == UnitType::skeleton || header.type == UnitType::split_compile) {
    header.dwo_id = in.u64();
  }
  if (sections.is_of_types) header.type = UnitType::type;
  if (header.holds_types()) {
    header.signature = in.u64();
    header.type_entry = static_cast<UnitOffset>(in.sized(encoding.offset_size));
  }
  header.root = static_cast<UnitOffset>(in.offset());

  if (!in.ok() || encoding.address_size == 0 || encoding.address_size > 8 ||
      header.abbreviations_offset >= sections.abbrev.size()) {
    return Error{ErrorKind::malformed, "corrupt unit header in .debug_info"};
  }
  return header;
}

Result<Unit> Unit::parse(const DebugSections& sections, const UnitHeader& header,
                         const Abbreviations& abbreviations, const Unit* skeleton) {
  Unit unit{&sections, &abbreviations, header};
  if (skeleton != nullptr) {
    unit.is_split = true;
    unit.addr_base = skeleton->addr_base;
    unit.ranges_base = skeleton->split_ranges_base;
    if (header.encoding.version == 5) {
      unit.str_offsets_base = start_of_string_offsets(sections);
      // Its own lists start right after their header.
      const size_t header_size = header.encoding.offset_size == 8 ? 20 : 12;
      const bool has_own_lists = sections.rnglists.data() != skeleton->sections->rnglists.data();
      unit.rnglists_base = has_own_lists ? header_size : skeleton->rnglists_base;
      unit.loclists_base = header_size;
    }
  }

  EntryCursor cursor(unit, header.root);
  const Abbreviation* root = cursor.next();
  if (root == nullptr) return corrupt_entries;
  unit.tag = root->tag;
  // Strings are resolved afterwards, since their base may follow them.
  Value directory;
  Value split_file;
  cursor.read(*root, [&](Attribute attribute, Value value) {
    using enum Attribute;
    unit.code.take(attribute, value);
    if (attribute == language) {
      unit.is_c = is_c_language(value.number);
      unit.is_assembly = value.number == assembly_language;
    }
    if (attribute == comp_dir) directory = value;
    if (attribute == Attribute::dwo_name || attribute == gnu_dwo_name) split_file = value;
    if (attribute == stmt_list) unit.line_program_offset = value.number;
    if (attribute == gnu_dwo_id) unit.header.dwo_id = value.number;
    if (attribute == Attribute::addr_base || attribute == gnu_addr_base) {
      unit.addr_base = value.number;
    }
    if (attribute == Attribute::str_offsets_base) unit.str_offsets_base = value.number;
    if (attribute == Attribute::rnglists_base) unit.rnglists_base = value.number;
    if (attribute == Attribute::loclists_base) unit.loclists_base = value.number;
    if (attribute == Attribute::producer) unit.producer = value;
    if (attribute == gnu_ranges_base) unit.split_ranges_base = value.number;
  });
  if (!cursor.ok()) return corrupt_entries;
  unit.directory = unit.string(directory);
  unit.dwo_name = unit.string(split_file);
  unit.base_address =
      skeleton != nullptr ? skeleton->base_address : unit.address(unit.code.low_pc).value_or(0);
  return unit;
}

std::string_view Unit::string(Value value) const {
  using enum Form;
  switch (value.form) {
    case Form::string:
      return string_at(header.bytes, value.number);
    case strp:
      return string_at(sections->str, value.number);
    case line_strp:
      return string_at(sections->line_str, value.number);
    case strp_sup:
    case gnu_strp_alt:
      return string_at(sections->supplementary_str, value.number);
    case strx:
    case strx1:
    case strx2:
    case strx3:
    case strx4:
    case gnu_str_index: {
      if (value.number < first_usable_string) return {};
      const size_t size = header.encoding.offset_size;
      ByteReader in =
          sections->reader(sections->str_offsets, str_offsets_base + value.number * size);
      const uint64_t offset = in.sized(size);
      return in.ok() ? string_at(sections->str, offset) : std::string_view();
    }
    default:
      return {};
  }
}

std::optional<Bytes> Unit::block(Value value) const {
  ByteReader in = sections->reader(header.bytes, value.number);
  return value.form == Form::data16 ? in.bytes(16) : read_block(in, value.form);
}

std::optional<FileAddress> Unit::address(Value value) const {
  using enum Form;
  if (value.form == addr) return value.number;
  const bool is_index = value.form == addrx || value.form == gnu_addr_index ||
                        (value.form >= addrx1 && value.form <= addrx4);
  return is_index ? indexed_address(value.number) : std::nullopt;
}

std::optional<FileAddress> Unit::indexed_address(uint64_t index) const {
  const size_t size = header.encoding.address_size;
  ByteReader in = sections->reader(sections->addr, addr_base + index * size);
  const FileAddress result = in.sized(size);
  return in.ok() ? std::optional(result) : std::nullopt;
}

std::optional<Reference> Unit::reference(Value value) const {
  using enum Form;
  if (value.form >= ref1 && value.form <= ref_udata) {
    return Reference{header.offset + value.number, false};
  }
  if (value.form == ref_addr) return Reference{value.number, false};
  if (value.form == gnu_ref_alt || value.form == ref_sup4 || value.form == ref_sup8) {
    return Reference{value.number, true};
  }
  return std::nullopt;
}

}  // namespace unspool::dwarf
