#include "process/image_in_memory.hpp"

#include <algorithm>

#include "elf/notes.hpp"

namespace unspool::process {
namespace {

constexpr uint64_t max_vdso_size = uint64_t{1} << 20;
constexpr uint64_t max_copied_size = uint64_t{4} << 30;
constexpr Error not_in_memory{ErrorKind::unreadable, "the image is not in the target's memory"};

elf::BuildId read_build_id(const elf::Image& headers, uint64_t bias, BufferedMemory& memory) {
  for (size_t index = 0; index < headers.segment_count(); ++index) {
    const elf::Segment segment = headers.segment(index);
    if (segment.type != PT_NOTE) continue;
    uint8_t buffer[sys::min_page_size];
    const std::span notes(buffer, std::min<uint64_t>(segment.file_size, sizeof buffer));
    const Bytes id = elf::find_build_id({notes.first(memory.fetch(bias + segment.address, notes)),
                                         std::endian::little, segment.alignment});
    if (!id.empty()) return elf::BuildId(id);
  }
  return {};
}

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

uint64_t bias_of(const elf::Image& headers, Address header) {
  const elf::Segment first = headers.find_segment(PT_LOAD).value_or(elf::Segment());
  return header - (first.address - first.offset);
}

Module place_module(const elf::Image& headers, uint64_t bias, BufferedMemory& memory) {
  Module module{.range = {UINT64_MAX, 0}, .bias = bias};
  for (size_t index = 0; index < headers.segment_count(); ++index) {
    const elf::Segment segment = headers.segment(index);
    if (segment.type != PT_LOAD) continue;
    const Address start = bias + segment.address;
    module.range = {std::min(module.range.start, align_down(start, sys::min_page_size)),
                    std::max(module.range.end, start + segment.memory_size)};
  }
  module.build_id = read_build_id(headers, bias, memory);
  return module;
}

Result<Module> copy_vdso(BufferedMemory& memory, Address header, Arena& arena) {
  const HeaderPage page(memory, header);
  UNSPOOL_TRY(headers, page.parse());
  Module module = place_module(headers, bias_of(headers, header), memory);
  // The whole file is mapped, and ends with the section headers.
  const auto fields = load<Elf64_Ehdr>(headers.bytes().data());
  const uint64_t size =
      std::max<uint64_t>(module.range.size(), fields.e_shoff + fields.e_shnum * sizeof(Elf64_Shdr));
  UNSPOOL_TRY(image, arena.array<uint8_t>(std::min(size, max_vdso_size)));
  module.image = image.first(memory.fetch(header, image));
  module.path = "[vdso]";
  return module;
}

Result<Bytes> copy_loaded_image(BufferedMemory& memory, const Module& module, Arena& arena) {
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

bool may_be_file_of(const Module& module, const elf::Image& file, BufferedMemory& memory) {
  const HeaderPage page(memory, module.range.start);
  const Result<elf::Image> headers = page.parse();
  if (!headers) return true;
  if (headers->entry() != file.entry() || headers->segment_count() != file.segment_count()) {
    return false;
  }
  const elf::Segment first = headers->find_segment(PT_LOAD).value_or(elf::Segment());
  const uint64_t size = std::min<uint64_t>(headers->bytes().size(), first.file_size);
  // Stripping changes the ELF header, and the process may have changed a writable page.
  if (size <= sizeof(Elf64_Ehdr) || (first.flags & PF_W) != 0) return true;
  const auto expected = slice(file.bytes(), sizeof(Elf64_Ehdr), size - sizeof(Elf64_Ehdr));
  return expected &&
         std::ranges::equal(*expected, headers->bytes().first(size).last(expected->size()));
}

}  // namespace unspool::process
