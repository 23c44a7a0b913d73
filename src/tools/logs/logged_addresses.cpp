#include "tools/logs/logged_addresses.hpp"

#include "base/system.hpp"
#include "tools/logs/log_layout.hpp"

namespace unspool::tools {
namespace {

std::optional<FileAddress> if_loadable(symbolize::Binary& binary, FileAddress in_file,
                                       Address in_process) {
  const uint64_t bias = in_process - in_file;
  const bool is_loadable = is_fixed(binary) ? bias == 0 : bias % sys::min_page_size == 0;
  return is_loadable ? std::optional(in_file) : std::nullopt;
}

}  // namespace

std::optional<FileAddress> file_address_of(const KernelFault& fault, symbolize::Binary& binary) {
  // Other processors' kernels write other lines.
  const uint16_t machine = image_with_headers(binary).machine();
  if (machine != EM_X86_64 && machine != EM_386) return std::nullopt;
  const uint64_t in_mapping = fault.address - fault.mapping.start;
  std::optional<FileAddress> found;
  for (const elf::Segment& segment : code_segments(binary)) {
    const AddressRange pages = pages_of(segment);
    const uint64_t file_offset = align_down(segment.offset, sys::min_page_size) + in_mapping;
    if (pages.size() != fault.mapping.size() ||
        fault.file_offset.value_or(file_offset) != file_offset)
      continue;
    const auto address = if_loadable(binary, pages.start + in_mapping, fault.address);
    if (address && found) return std::nullopt;
    if (address) found = address;
  }
  return found;
}

std::optional<FileAddress> file_address_of(const CoredumpFrame& frame, symbolize::Binary& binary) {
  if (is_fixed(binary) && frame.offset == frame.address) return frame.address;
  // What the loader has placed lies above all the addresses in its file.
  const std::optional<FileAddress> indexed = start_of_indexed_code(binary);
  if (indexed && *indexed >= frame.address - frame.offset) return frame.address;
  return if_loadable(binary, start_of(binary) + frame.offset, frame.address);
}

std::optional<FileAddress> file_address_of(const GlogFrame& frame, symbolize::Binary& binary) {
  // glog gives the offset of the byte before the address, and loggers that imitate it do not.
  if (const auto address = if_loadable(binary, frame.offset, frame.address)) return address;
  return if_loadable(binary, frame.offset + 1 + glog_offset_error(binary), frame.address);
}

/// glog counts from the last mapping that starts with an ELF header. With lld and mold, that is the
/// code's if the code starts in the first page of the file.
uint64_t glog_offset_error(symbolize::Binary& binary) {
  const std::vector<elf::Segment> segments = code_segments(binary);
  if (is_fixed(binary) || segments.empty() || segments.front().offset >= sys::min_page_size)
    return 0;
  return pages_of(segments.front()).start - start_of(binary);
}

bool can_only_be_in_program(Address address, symbolize::Binary& program) {
  if (is_fixed(program)) return is_code(program, address);
  // Linux puts a program that has a loader at two thirds of the address space, plus a random
  // amount, and libraries far from there.
  constexpr AddressRange programs_on_x86_64{0x5555'5555'4000, 0x6600'0000'0000};
  constexpr AddressRange programs_on_aarch64{0xaaaa'aaaa'0000, 0xcb00'0000'0000};
  const elf::Image& image = image_with_headers(program);
  return image.find_segment(PT_INTERP) &&
         ((image.machine() == EM_X86_64 && programs_on_x86_64.contains(address)) ||
          (image.machine() == EM_AARCH64 && programs_on_aarch64.contains(address)));
}

}  // namespace unspool::tools
