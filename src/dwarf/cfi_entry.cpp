#include "dwarf/cfi_entry.hpp"

#include "base/text.hpp"

namespace unspool::dwarf {
namespace {

constexpr Error cut_short{ErrorKind::truncated, "a call frame record is cut short"};

/// A reader over the whole record, placed after its header.
[[gnu::noinline]] Result<ByteReader> open_entry(Bytes bytes, uint64_t address, FrameFormat format,
                                                EntryHeader::Kind kind) {
  UNSPOOL_TRY(header, parse_entry_header(bytes, address, format));
  if (header.kind != kind)
    return Error{ErrorKind::malformed, "call frame record of the wrong kind"};
  if (header.total_size > bytes.size()) return cut_short;
  ByteReader reader(bytes.first(header.total_size));
  reader.skip(header.header_size);
  return reader;
}

Status parse_augmentation(std::string_view letters, ByteReader data, uint64_t address, Cie& cie) {
  for (const char letter : letters) {
    if (letter == 'L') {
      cie.lsda_encoding = data.u8();
    } else if (letter == 'R') {
      cie.address_encoding = data.u8();
    } else if (letter == 'P') {
      const uint8_t encoding = data.u8();
      UNSPOOL_TRY(personality, read_pointer(data, encoding, {.reader = address}));
      cie.personality = personality;
    } else if (letter == 'S') {
      cie.is_signal_frame = true;
    } else if (letter != 'B' && letter != 'G') {
      // Those two, AArch64's signing key and memory tagging, have no data. This one's is unknown.
      break;
    }
  }
  if (!data.ok()) return cut_short;
  return {};
}

Bytes bytes_from(const FrameSection& section, uint64_t address) {
  const uint64_t offset = address - section.address;
  return offset < section.bytes.size() ? section.bytes.subspan(offset) : Bytes();
}

}  // namespace

Result<EntryHeader> parse_entry_header(Bytes bytes, uint64_t address, FrameFormat format) {
  using Kind = EntryHeader::Kind;
  ByteReader reader(bytes);
  uint64_t length = reader.u32();
  const bool is_64_bit = length == UINT32_MAX;
  if (is_64_bit) length = reader.u64();
  if (!reader.ok()) return cut_short;
  const size_t id_offset = reader.offset();
  if (length == 0) return EntryHeader{Kind::terminator, 0, id_offset, 0};

  const bool is_eh_frame = format == FrameFormat::eh_frame;
  const size_t id_size = is_64_bit && !is_eh_frame ? 8 : 4;
  const uint64_t id = reader.sized(id_size);
  if (!reader.ok() || length < id_size || length > UINT64_MAX - id_offset) return cut_short;
  const uint64_t cie_id = is_eh_frame ? 0 : is_64_bit ? UINT64_MAX : UINT32_MAX;
  return EntryHeader{id == cie_id ? Kind::cie : Kind::fde, static_cast<uint8_t>(reader.offset()),
                     id_offset + length, is_eh_frame ? address + id_offset - id : id};
}

Result<Cie> parse_cie(Bytes bytes, uint64_t address, FrameFormat format) {
  UNSPOOL_TRY(reader, open_entry(bytes, address, format, EntryHeader::Kind::cie));
  const uint8_t version = reader.u8();
  if (version != 1 && version != 3 && version != 4) {
    return Error{ErrorKind::bad_version, "unknown CIE version"};
  }
  const std::string_view augmentation = reader.string();
  if (version == 4 && (reader.u8() != sizeof(uint64_t) || reader.u8() != 0)) {
    return Error{ErrorKind::unsupported, "CIE for another address size"};
  }

  Cie cie{.format = format};
  cie.code_alignment = reader.uleb128();
  cie.data_alignment = reader.sleb128();
  cie.return_address_column = version == 1 ? reader.u8() : static_cast<uint32_t>(reader.uleb128());
  cie.has_augmentation_data = augmentation.starts_with('z');
  if (cie.has_augmentation_data) {
    const uint64_t size = reader.uleb128();
    const uint64_t data_address = address + reader.offset();
    UNSPOOL_CHECK(parse_augmentation(drop_chars(augmentation, 1), reader.sub_reader(size),
                                     data_address, cie));
  } else if (augmentation == "S") {
    cie.is_signal_frame = true;
  } else if (!augmentation.empty()) {
    return Error{ErrorKind::unsupported, "unknown CIE augmentation"};
  }
  if (!reader.ok()) return cut_short;
  cie.instructions = reader.rest();
  return cie;
}

Result<Fde> parse_fde(Bytes bytes, uint64_t address, FrameFormat format, const Cie& cie,
                      uint64_t text) {
  UNSPOOL_TRY(reader, open_entry(bytes, address, format, EntryHeader::Kind::fde));
  UNSPOOL_TRY(start, read_pointer(reader, cie.address_encoding, {.reader = address}));
  UNSPOOL_TRY(size, read_pointer(reader, cie.address_encoding & pointer_encoding::format_mask, {}));
  if ((cie.address_encoding & pointer_encoding::base_mask) == pointer_encoding::textrel)
    start.address += text;
  Fde fde{.cie = cie, .range = {start.address, start.address + size.address}};
  if (cie.has_augmentation_data) {
    const uint64_t data_size = reader.uleb128();
    const PointerBases bases{.reader = address + reader.offset(), .function = start.address};
    ByteReader data = reader.sub_reader(data_size);
    fde.lsda = read_pointer(data, cie.lsda_encoding, bases).value_or({});
  }
  if (!reader.ok()) return cut_short;
  fde.instructions = reader.rest();
  fde.instructions_address = address + reader.offset();
  return fde;
}

Result<EntryHeader> FrameSection::header_at(uint64_t entry_address) const {
  return parse_entry_header(bytes_from(*this, entry_address), entry_address, format);
}

Result<Fde> FrameSection::fde_at(uint64_t entry_address) const {
  UNSPOOL_TRY(header, header_at(entry_address));
  UNSPOOL_TRY(cie, parse_cie(bytes_from(*this, header.cie), header.cie, format));
  return parse_fde(bytes_from(*this, entry_address), entry_address, format, cie, text);
}

}  // namespace unspool::dwarf
