#include "unwind/tables/memory_tables.hpp"

namespace unspool::unwind {

using dwarf::EntryHeader;
using dwarf::FrameFormat;

Result<EntryHeader> RecordReader::header_at(Address address) const {
  // A terminator has only its length, and readable memory may end there.
  uint8_t bytes[EntryHeader::max_size]{};
  UNSPOOL_TRY(length, read_value<uint32_t>(memory_, address));
  const size_t size = length == 0 ? 4 : length == UINT32_MAX ? 16 : 8;
  if (!memory_.read(address, {bytes, size})) return unreadable_tables;
  UNSPOOL_TRY(header, dwarf::parse_entry_header(bytes, address, FrameFormat::eh_frame));
  if (header.total_size > max_record_size) {
    return Error{ErrorKind::too_large, "a call frame record is too large"};
  }
  return header;
}

Result<dwarf::Fde> RecordReader::fde_at(Address address) {
  UNSPOOL_TRY(header, header_at(address));
  if (header.kind != EntryHeader::Kind::fde) return Error{ErrorKind::malformed, "not an FDE"};
  UNSPOOL_TRY(cie_header, header_at(header.cie));
  UNSPOOL_TRY(cie_bytes, hold(header.cie, cie_header.total_size, true));
  UNSPOOL_TRY(cie, dwarf::parse_cie(cie_bytes, header.cie, FrameFormat::eh_frame));
  UNSPOOL_TRY(bytes, hold(address, header.total_size, false));
  return dwarf::parse_fde(bytes, address, FrameFormat::eh_frame, cie);
}

Result<Bytes> LocalRecords::hold(Address address, size_t size, bool /*is_cie*/) {
  if (!local_.reach(address, size)) return unreadable_tables;
  return Bytes(to_pointer<const uint8_t>(address), size);
}

Result<Bytes> CopiedRecords::hold(Address address, size_t size, bool is_cie) {
  Buffer& buffer = is_cie ? cie_ : fde_;
  const bool is_small = size <= sizeof buffer.small;
  if (!is_small && !buffer.large.reserve(size)) return out_of_memory;
  const std::span<uint8_t> copy(is_small ? buffer.small : buffer.large.begin(), size);
  if (!memory().read(address, copy)) return unreadable_tables;
  return Bytes(copy);
}

Result<SearchTable> SearchTable::from_header(process::Memory& memory, Address header) {
  // The usual header and one entry; a header with wider fields is no longer than that.
  using Start = std::array<uint8_t, 20>;
  UNSPOOL_TRY(bytes, read_value<Start>(memory, header));
  UNSPOOL_TRY(fields, dwarf::parse_eh_frame_header(bytes, header));
  return SearchTable{header + fields.table_offset, fields.entry_count, header, header};
}

Result<PlacedFde> SearchTable::find(process::Memory& table_memory, RecordReader& records,
                                    Address pc) const {
  const auto entry_at = [&](uint64_t index) {
    return read_value<Entry>(table_memory, entries + index * sizeof(Entry));
  };
  uint64_t after = 0;
  for (uint64_t end = count; after < end;) {
    const uint64_t middle = after + (end - after) / 2;
    UNSPOOL_TRY(start, read_value<int32_t>(table_memory, entries + middle * sizeof(Entry)));
    if (start <= static_cast<int64_t>(pc - start_base)) {
      after = middle + 1;
    } else {
      end = middle;
    }
  }
  // An empty function shares its start with the one after it, and may sort last.
  constexpr int max_empty_functions = 16;
  for (int tried = 0; after != 0 && tried < max_empty_functions; ++tried) {
    UNSPOOL_TRY(entry, entry_at(--after));
    const Address address = fde_base + static_cast<uint64_t>(entry.fde);
    UNSPOOL_TRY(fde, records.fde_at(address));
    if (fde.range.contains(pc)) return PlacedFde{address, fde};
    if (!fde.range.empty()) break;
  }
  return dwarf::no_fde;
}

}  // namespace unspool::unwind
