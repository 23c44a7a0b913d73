#include "unwind/tables/file_tables.hpp"

#include <algorithm>

#include "elf/compression.hpp"
#include "elf/relocation.hpp"

namespace unspool::unwind {
namespace {

using dwarf::FdeIndex;

AddressRange code_range(const elf::Image& image) {
  AddressRange range{UINT64_MAX, 0};
  for (size_t index = 0; index < image.segment_count(); ++index) {
    const elf::Segment segment = image.segment(index);
    if (!segment.holds_code()) continue;
    range = {std::min(range.start, segment.address),
             std::max(range.end, segment.address + segment.memory_size)};
  }
  return range;
}

Result<FdeIndex> use_linker_index(const elf::Image& image) {
  const std::optional<elf::Segment> segment = image.find_segment(PT_GNU_EH_FRAME);
  if (!segment) return dwarf::no_fde;
  const Bytes bytes = image.bytes_from(segment->address);
  UNSPOOL_TRY(header, dwarf::parse_eh_frame_header(bytes, segment->address));
  return FdeIndex::from_header({image.bytes_from(header.eh_frame_address), header.eh_frame_address},
                               bytes, segment->address);
}

Result<FdeIndex> index_section(const elf::Image& image, dwarf::FrameFormat format,
                               AddressRange code, Arena& arena) {
  const bool is_eh_frame = format == dwarf::FrameFormat::eh_frame;
  const std::optional<elf::Section> section = is_eh_frame
                                                  ? image.find_section(".eh_frame")
                                                  : elf::find_debug_section(image, ".debug_frame");
  if (!section) return FdeIndex();
  const Result<Bytes> bytes = elf::section_contents(image, *section, arena);
  // One damaged section does not lose the other.
  if (!bytes)
    return bytes.error().kind == ErrorKind::no_memory ? Result<FdeIndex>(bytes.error())
                                                      : FdeIndex();
  return FdeIndex::build({*bytes, is_eh_frame ? section->address : 0, format, code.start}, code,
                         arena);
}

}  // namespace

Result<FileTables> FileTables::load(const elf::Image& image, Arena& arena) {
  return index_sections(image, code_range(image), use_linker_index(image), arena);
}

Result<FileTables> FileTables::load_sections(const elf::Image& image, Arena& arena) {
  UNSPOOL_TRY(layout, elf::Layout::of(image, arena));
  return index_sections(image, layout.code(), dwarf::no_fde, arena);
}

Result<FileTables> FileTables::index_sections(const elf::Image& image, AddressRange code,
                                              const Result<FdeIndex>& linker_index, Arena& arena) {
  if (!image.is_64_bit() || image.order() != std::endian::little) {
    return Error{ErrorKind::unsupported, "only 64-bit little-endian code can be unwound"};
  }
  UNSPOOL_TRY(eh_frame, linker_index
                            ? linker_index
                            : index_section(image, dwarf::FrameFormat::eh_frame, code, arena));
  UNSPOOL_TRY(debug_frame, index_section(image, dwarf::FrameFormat::debug_frame, code, arena));
  FileTables tables;
  tables.eh_frame_ = eh_frame;
  tables.debug_frame_ = debug_frame;
  return tables;
}

Result<dwarf::Fde> FileTables::find(FileAddress address) const {
  Result<dwarf::Fde> fde = eh_frame_.find(address);
  return fde || fde.error().kind != ErrorKind::not_found ? fde : debug_frame_.find(address);
}

}  // namespace unspool::unwind
