#include "elf/image.hpp"

#include <algorithm>

#include "elf/notes.hpp"

namespace unspool::elf {

Result<Image> Image::parse(Bytes bytes) {
  constexpr Error short_header{ErrorKind::truncated, "truncated ELF header"};
  if (!as_text(bytes).starts_with(ELFMAG)) return Error{ErrorKind::unsupported, "not an ELF file"};
  if (bytes.size() < EI_NIDENT) return short_header;
  if (bytes[EI_CLASS] != ELFCLASS32 && bytes[EI_CLASS] != ELFCLASS64) {
    return Error{ErrorKind::malformed, "unknown ELF class"};
  }
  if (bytes[EI_DATA] != ELFDATA2LSB && bytes[EI_DATA] != ELFDATA2MSB) {
    return Error{ErrorKind::malformed, "unknown ELF byte order"};
  }

  Image image;
  image.bytes_ = bytes;
  image.is_64_bit_ = bytes[EI_CLASS] == ELFCLASS64;
  image.order_ = bytes[EI_DATA] == ELFDATA2LSB ? std::endian::little : std::endian::big;

  ByteReader header = image.reader(bytes.subspan(EI_NIDENT));
  image.type_ = header.u16();
  image.machine_ = header.u16();
  header.skip(4);  // e_version
  image.entry_ = header.sized(image.address_size());
  const uint64_t segments_offset = header.sized(image.address_size());
  const uint64_t sections_offset = header.sized(image.address_size());
  header.skip(6);  // e_flags, e_ehsize
  const uint16_t segment_entry_size = header.u16();
  size_t segment_count = header.u16();
  const uint16_t section_entry_size = header.u16();
  const uint16_t section_count = header.u16();
  const uint16_t names_index = header.u16();
  if (!header.ok()) return short_header;

  if (sections_offset != 0) {
    image.section_table_ = section_entry_size == image.section_header_size()
                               ? image.locate_sections(sections_offset, section_count, names_index)
                               : Error{ErrorKind::malformed, "wrong size of ELF section headers"};
  }
  if (segment_count == PN_XNUM && image.section_count_ != 0) segment_count = image.section(0).info;
  if (segment_count == 0) return image;

  if (segment_entry_size != image.segment_header_size()) {
    return Error{ErrorKind::malformed, "wrong size of ELF program headers"};
  }
  const auto table = slice(bytes, segments_offset, segment_count * segment_entry_size);
  if (!table) return Error{ErrorKind::truncated, "truncated: the program headers are cut off"};
  image.segment_headers_ = table->data();
  image.segment_count_ = segment_count;
  return image;
}

Status Image::locate_sections(uint64_t offset, size_t count, size_t names_index) {
  constexpr Error cut_off{ErrorKind::truncated, "truncated: the section headers are cut off"};
  const auto first = slice(bytes_, offset, section_header_size());
  if (!first) return cut_off;

  // Section 0 holds the numbers that are too large for the ELF header.
  section_headers_ = first->data();
  section_count_ = 1;
  const Section overflow = section(0);
  if (count == 0) count = overflow.size;
  if (names_index == SHN_XINDEX) names_index = overflow.link;

  const bool fits = count <= (bytes_.size() - offset) / section_header_size();
  section_count_ = fits ? count : 0;
  if (!fits) return cut_off;
  if (names_index != SHN_UNDEF) section_names_ = contents(section(names_index)).value_or({});
  return {};
}

Segment Image::segment(size_t index) const {
  Segment result;
  if (index >= segment_count_) return result;
  ByteReader in = reader({segment_headers_ + index * segment_header_size(), segment_header_size()});
  result.type = in.u32();
  if (is_64_bit_) result.flags = in.u32();
  result.offset = in.sized(address_size());
  result.address = in.sized(address_size());
  in.skip(address_size());  // p_paddr
  result.file_size = in.sized(address_size());
  result.memory_size = in.sized(address_size());
  if (!is_64_bit_) result.flags = in.u32();
  result.alignment = in.sized(address_size());
  return result;
}

std::optional<Segment> Image::find_segment(uint32_t segment_type) const {
  for (size_t index = 0; index < segment_count_; ++index) {
    if (const Segment found = segment(index); found.type == segment_type) return found;
  }
  return std::nullopt;
}

std::optional<Segment> Image::segment_at(FileAddress address) const {
  for (size_t index = 0; index < segment_count_; ++index) {
    const Segment found = segment(index);
    if (found.type == PT_LOAD && address - found.address < found.memory_size) return found;
  }
  return std::nullopt;
}

Result<Bytes> Image::contents(const Segment& segment) const {
  if (const auto part = slice(bytes_, segment.offset, segment.file_size)) return *part;
  return Error{ErrorKind::truncated, "truncated: a segment lies past the end of the file"};
}

Bytes Image::bytes_from(FileAddress address) const {
  for (size_t index = 0; index < segment_count_; ++index) {
    const Segment load = segment(index);
    const uint64_t skipped = address - load.address;
    if (load.type != PT_LOAD || skipped >= load.file_size || load.offset > bytes_.size()) continue;
    const uint64_t present = std::min<uint64_t>(load.file_size, bytes_.size() - load.offset);
    if (skipped < present) return bytes_.subspan(load.offset + skipped, present - skipped);
  }
  return {};
}

Section Image::section(size_t index) const {
  Section result;
  if (index >= section_count_) return result;
  ByteReader in = reader({section_headers_ + index * section_header_size(), section_header_size()});
  result.index = index;
  result.name_offset = in.u32();
  result.type = in.u32();
  result.flags = in.sized(address_size());
  result.address = in.sized(address_size());
  result.offset = in.sized(address_size());
  result.size = in.sized(address_size());
  result.link = in.u32();
  result.info = in.u32();
  result.alignment = in.sized(address_size());
  result.entry_size = in.sized(address_size());
  return result;
}

std::string_view Image::name(const Section& section) const {
  return string_at(section_names_, section.name_offset);
}

std::optional<Section> Image::find_section(std::string_view section_name) const {
  for (size_t index = 1; index < section_count_; ++index) {
    if (const Section found = section(index); name(found) == section_name) return found;
  }
  return std::nullopt;
}

Result<Bytes> Image::contents(const Section& section) const {
  if (section.type == SHT_NOBITS || section.type == SHT_NULL) return Bytes();
  if (const auto part = slice(bytes_, section.offset, section.size)) return *part;
  return Error{ErrorKind::truncated, "truncated: a section lies past the end of the file"};
}

BuildId Image::build_id() const {
  const auto contents_of = [this](const auto& header) { return contents(header).value_or({}); };
  // Sections come first: in a separate debug file the segments' offsets are stale.
  Bytes id = find_build_id(
      section_count_, [this](size_t index) { return section(index); }, contents_of, order_);
  if (id.empty())
    id = find_build_id(
        segment_count_, [this](size_t index) { return segment(index); }, contents_of, order_);
  return BuildId(id);
}

}  // namespace unspool::elf
