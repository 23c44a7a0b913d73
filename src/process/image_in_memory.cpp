#include "process/image_in_memory.hpp"

#include <algorithm>

namespace unspool::process {
namespace {

constexpr uint64_t max_vdso_size = uint64_t{1} << 20;
constexpr uint64_t max_copied_size = uint64_t{4} << 30;
constexpr Error not_in_memory{ErrorKind::unreadable, "the image is not in the target's memory"};

/// glibc's loader adds the bias to the pointers in the dynamic section.
void undo_relocation(std::span<uint8_t> dynamic, const Module& module) {
  for (; dynamic.size() >= sizeof(Elf64_Dyn); dynamic = dynamic.subspan(sizeof(Elf64_Dyn))) {
    auto entry = load<Elf64_Dyn>(dynamic.data());
    if (module.range.contains(entry.d_un.d_ptr)) entry.d_un.d_ptr -= module.bias;
    std::memcpy(dynamic.data(), &entry, sizeof entry);
  }
}

void drop_section_headers(std::span<uint8_t> image) {
  auto header = load<Elf64_Ehdr>(image.data());
  header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
  std::memcpy(image.data(), &header, sizeof header);
}

}  // namespace

Result<elf::Image> HeaderPage::parse() const {
  if (size_ < sizeof(Elf64_Ehdr)) return not_in_memory;
  UNSPOOL_TRY(image, elf::Image::parse({bytes_.data(), size_}));
  if (!image.is_64_bit() || image.order() != std::endian::little || !image.find_segment(PT_LOAD)) {
    return Error{ErrorKind::unsupported, "not a 64-bit little-endian program or library"};
  }
  return image;
}

Module module_in_memory(const elf::Image& headers, uint64_t bias, Memory& memory) {
  uint8_t buffer[sys::min_page_size];
  Module module;
  build_module(module, headers, bias, [&](const elf::Segment& segment) -> Bytes {
    const std::span notes(buffer, std::min<uint64_t>(segment.file_size, sizeof buffer));
    return notes.first(memory.fetch(bias + segment.address, notes));
  });
  return module;
}

Result<Module> copy_vdso(Memory& memory, Address header, Arena& arena) {
  const HeaderPage page(memory, header);
  UNSPOOL_TRY(headers, page.parse());
  Module module = module_in_memory(headers, bias_from_header(headers, header), memory);
  const uint64_t size = vdso_size(module, load<Elf64_Ehdr>(headers.bytes().data()));
  UNSPOOL_TRY(image, arena.array<uint8_t>(std::min(size, max_vdso_size)));
  module.image = image.first(memory.fetch(header, image));
  module.path = "[vdso]";
  return module;
}

Result<Bytes> copy_loaded_image(Memory& memory, const Module& module, Arena& arena) {
  const HeaderPage page(memory, module.range.start);
  UNSPOOL_TRY(headers, page.parse());
  const std::optional<elf::Segment> tables = headers.find_segment(PT_GNU_EH_FRAME);
  uint8_t probe = 0;
  if (!tables || memory.fetch(module.bias + tables->address, {&probe, 1}) == 0) {
    return not_in_memory;
  }

  UNSPOOL_TRY(image, arena.array<uint8_t>(std::clamp<uint64_t>(
                         module.range.size(), sys::min_page_size, max_copied_size)));
  uint64_t allowance = 2 * image.size();
  for (size_t index = 0; index < headers.segment_count(); ++index) {
    const elf::Segment segment = headers.segment(index);
    const bool has_tables = tables->address - segment.address < segment.file_size;
    const bool is_constant = (segment.flags & (PF_W | PF_X)) == 0 || segment.offset == 0;
    if (segment.type != PT_DYNAMIC && (segment.type != PT_LOAD || !(has_tables || is_constant))) {
      continue;
    }
    if (!slice(image, segment.offset, segment.file_size) || segment.file_size > allowance) {
      return not_in_memory;
    }
    allowance -= segment.file_size;
    const std::span<uint8_t> part = image.subspan(segment.offset, segment.file_size);
    if (memory.fetch(module.bias + segment.address, part) != part.size()) return not_in_memory;
    if (segment.type == PT_DYNAMIC) undo_relocation(part, module);
  }
  drop_section_headers(image);
  return Bytes(image);
}

}  // namespace unspool::process
