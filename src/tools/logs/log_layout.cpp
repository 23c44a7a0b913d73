#include "tools/logs/log_layout.hpp"

#include <algorithm>

#include "base/system.hpp"

namespace unspool::tools {

const elf::Image& image_with_headers(symbolize::Binary& binary) {
  const elf::Image& own = binary.file().image;
  if (!own.bytes().empty()) return own;
  const Result<symbolize::ElfFile*> separate = binary.separate_debug_file();
  return separate ? (*separate)->image : own;
}

std::optional<FileAddress> start_of_indexed_code(symbolize::Binary& binary) {
  if (image_with_headers(binary).segment_count() != 0) return std::nullopt;
  const symbolize::IndexFile* file = binary.index().value_or(nullptr);
  if (file == nullptr || file->index.record_count() == 0) return std::nullopt;
  const Result<gsym::Record> first = file->index.record(0);
  return first ? std::optional(first->range.start) : std::nullopt;
}

bool is_fixed(symbolize::Binary& binary) { return image_with_headers(binary).type() == ET_EXEC; }

std::vector<elf::Segment> code_segments(symbolize::Binary& binary) {
  const elf::Image& image = image_with_headers(binary);
  std::vector<elf::Segment> segments;
  uint64_t end = 0;
  for (size_t index = 0; index < image.segment_count(); ++index) {
    elf::Segment segment = image.segment(index);
    if (segment.type != PT_LOAD) continue;
    // objcopy empties a debug file's segments and moves them. Linkers put each at the first offset
    // that can be mapped to its address.
    if (segment.file_size < segment.memory_size)
      segment.offset = end + (segment.address - end) % std::max<uint64_t>(segment.alignment, 1);
    end = segment.offset + segment.memory_size;
    if (segment.holds_code()) segments.push_back(segment);
  }
  return segments;
}

AddressRange pages_of(const elf::Segment& segment) {
  return {align_down(segment.address, sys::min_page_size),
          align_up(segment.address + segment.memory_size, sys::min_page_size)};
}

FileAddress start_of(symbolize::Binary& binary) {
  return pages_of(image_with_headers(binary).find_segment(PT_LOAD).value_or(elf::Segment())).start;
}

uint64_t code_size(symbolize::Binary& binary) {
  const std::vector<elf::Segment> segments = code_segments(binary);
  return segments.empty() ? 0 : pages_of(segments.back()).end - pages_of(segments.front()).start;
}

std::optional<FileAddress> code_at_offset(symbolize::Binary& binary, uint64_t offset) {
  for (const elf::Segment& segment : code_segments(binary)) {
    if (offset - segment.offset <= segment.memory_size)
      return segment.address + (offset - segment.offset);
  }
  return std::nullopt;
}

bool is_code(symbolize::Binary& binary, FileAddress address) {
  if (start_of_indexed_code(binary))
    return binary.record_at(address) || binary.record_at(address - 1);
  return std::ranges::any_of(code_segments(binary), [&](const elf::Segment& segment) {
    return address - segment.address <= segment.memory_size;
  });
}

}  // namespace unspool::tools
