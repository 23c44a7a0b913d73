#include "dwarf/cfi_index.hpp"

#include <algorithm>

#include "base/page_vector.hpp"

namespace unspool::dwarf {

Result<EhFrameHeader> parse_eh_frame_header(Bytes bytes, uint64_t address) {
  ByteReader reader(bytes);
  const uint8_t version = reader.u8();
  const uint8_t address_encoding = reader.u8();
  const uint8_t count_encoding = reader.u8();
  const uint8_t table_encoding = reader.u8();
  if (!reader.ok()) return Error{ErrorKind::truncated, ".eh_frame_hdr is cut short"};
  if (version != 1) return Error{ErrorKind::bad_version, "unknown .eh_frame_hdr version"};

  const PointerBases bases{.reader = address, .data = address};
  UNSPOOL_TRY(eh_frame, read_pointer(reader, address_encoding, bases));
  UNSPOOL_TRY(count, read_pointer(reader, count_encoding, bases));
  const bool usable = table_encoding == (pointer_encoding::datarel | pointer_encoding::sdata4);
  return EhFrameHeader{eh_frame.address, reader.offset(), usable ? count.address : 0};
}

Result<FdeIndex> FdeIndex::from_header(const FrameSection& section, Bytes header_bytes,
                                       uint64_t address) {
  UNSPOOL_TRY(header, parse_eh_frame_header(header_bytes, address));
  const Bytes table = header_bytes.subspan(header.table_offset);
  if (header.entry_count == 0) return Error{ErrorKind::not_found, ".eh_frame_hdr has no table"};
  if (header.entry_count > table.size() / EhFrameHeader::entry_size) {
    return Error{ErrorKind::truncated, "the table of .eh_frame_hdr is cut short"};
  }
  FdeIndex index;
  index.section_ = section;
  index.table_ = table.first(header.entry_count * EhFrameHeader::entry_size);
  index.table_base_ = address;
  return index;
}

Result<FdeIndex> FdeIndex::build(const FrameSection& section, AddressRange code, Arena& arena) {
  PageVector<Entry> entries;
  for (uint64_t offset = 0; offset < section.bytes.size();) {
    const uint64_t address = section.address + offset;
    const Result<EntryHeader> header = section.header_at(address);
    if (!header || header->total_size > section.bytes.size() - offset) break;
    offset += header->total_size;
    if (header->kind != EntryHeader::Kind::fde) continue;
    const Result<Fde> fde = section.fde_at(address);
    if (!fde || fde->range.start == 0 || fde->range.empty() || !code.contains(fde->range.start))
      continue;
    if (!entries.push_back({fde->range.start, address})) return out_of_memory;
  }
  std::ranges::sort(entries, {}, &Entry::start);
  UNSPOOL_TRY(sorted, arena.copy(entries.span()));
  FdeIndex index;
  index.section_ = section;
  index.built_ = sorted;
  return index;
}

FdeIndex::Entry FdeIndex::entry(size_t index) const {
  if (!built_.empty()) return built_[index];
  const uint8_t* fields = &table_[index * EhFrameHeader::entry_size];
  return {table_base_ + static_cast<uint64_t>(load<int32_t>(fields)),
          table_base_ + static_cast<uint64_t>(load<int32_t>(fields + 4))};
}

Result<Fde> FdeIndex::find(uint64_t pc) const {
  if (size() == 0 || entry(0).start > pc) return no_fde;
  size_t found = 0;
  for (size_t count = size(); count > 1; count -= count / 2) {
    const size_t middle = found + count / 2;
    found = entry(middle).start <= pc ? middle : found;
  }
  // An empty function shares its start with the one after it, and may sort last.
  constexpr int max_empty_functions = 16;
  for (int tried = 0; tried < max_empty_functions; ++tried, --found) {
    Result<Fde> fde = section_.fde_at(entry(found).fde);
    if (!fde || fde->range.contains(pc)) return fde;
    if (found == 0 || entry(found - 1).start != entry(found).start) break;
  }
  return no_fde;
}

}  // namespace unspool::dwarf
