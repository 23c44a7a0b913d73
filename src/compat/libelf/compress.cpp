// Compressed sections, in the ELF format and in GNU's older one.

#include "compat/libelf/codecs.hpp"
#include "compat/libelf/model.hpp"

namespace unspool::libelf {
namespace {

constexpr uint64_t max_unpacked_size = uint64_t{8} << 30;
/// What each format can reach at best, so a size beyond it is a lie.
constexpr uint64_t max_zlib_ratio = 1032;
constexpr uint64_t max_zstd_ratio = 32768;

/// Followed by the unpacked size as 8 big-endian bytes.
constexpr std::string_view gnu_magic = "ZLIB";
constexpr size_t gnu_header_size = 12;

Buffer decompress(Pool& pool, uint32_t type, Bytes packed, uint64_t size) {
  if (type != ELFCOMPRESS_ZLIB && type != ELFCOMPRESS_ZSTD) {
    return fail(ELF_E_UNIMPL, "unknown compression type"), Buffer();
  }
  if (size / (type == ELFCOMPRESS_ZLIB ? max_zlib_ratio : max_zstd_ratio) > packed.size()) {
    return fail(ELF_E_SECTION, "the compressed data is too short for its stated size"), Buffer();
  }
  if (size > max_unpacked_size) {
    return fail(ELF_E_RESOURCE, "the section would unpack to more than 8 GiB"), Buffer();
  }
  uint8_t* plain = pool.bytes(size);
  if (plain == nullptr) return {};

  if (unpack(type, packed, {plain, size})) return {plain, size};
  pool.free_newest();
  return {};
}

/// A section's blocks as the file would have them, and the largest alignment that they ask for.
struct Joined {
  Buffer bytes;
  size_t alignment = 1;
};

Joined join_blocks(Elf_Scn& section, Pool& scratch) {
  const Block* first = load_data(section);
  if (first == nullptr) return {};
  Joined joined;
  uint64_t size = 0;
  const auto start_of = [](const Block& block, uint64_t end) {
    return align_up(end, std::max<size_t>(block.data.d_align, 1));
  };
  for (const Block* block = first; block != nullptr; block = block->next) {
    if (!is_valid(block->data, SHT_PROGBITS)) return {};
    const uint64_t start = start_of(*block, size);
    if (start < size || __builtin_add_overflow(start, block->data.d_size, &size)) {
      return fail(ELF_E_RANGE, "the section's size overflows");
    }
    joined.alignment = std::max(joined.alignment, block->data.d_align);
  }
  if (first->next == nullptr && size != 0) {
    uint8_t* bytes = file_form(*first, scratch);
    return {{bytes, bytes != nullptr ? size : 0}, joined.alignment};
  }

  auto* bytes = scratch.make<uint8_t>(size);
  if (bytes == nullptr) return {};
  uint64_t end = 0;
  for (const Block* block = first; block != nullptr; block = block->next) {
    const uint64_t start = start_of(*block, end);
    end = start + block->data.d_size;
    if (start == end) continue;
    const uint8_t* piece = file_form(*block, scratch);
    if (piece == nullptr) return {};
    std::memcpy(bytes + start, piece, block->data.d_size);
  }
  return {{bytes, size}, joined.alignment};
}

bool is_compressed(const GElf_Shdr& header) { return (header.sh_flags & SHF_COMPRESSED) != 0; }

bool can_be_compressed(const Elf_Scn* section, unsigned flags) {
  if (section == nullptr) return fail_null_handle();
  if ((flags & ~ELF_CHF_FORCE) != 0) return fail(ELF_E_ARGUMENT, "unknown compression flags");
  const GElf_Shdr header = section->header();
  if ((header.sh_flags & SHF_ALLOC) != 0) {
    return fail(ELF_E_SECTION, "a section that is loaded cannot be compressed");
  }
  if (section->index == 0 || header.sh_type == SHT_NULL || header.sh_type == SHT_NOBITS) {
    return fail(ELF_E_SECTION, "a section without contents cannot be compressed");
  }
  return true;
}

Failed fail_compressed() { return fail(ELF_E_SECTION, "the section is already compressed"); }
Failed fail_not_compressed() { return fail(ELF_E_SECTION, "the section is not compressed"); }

/// The compression header, in the host's order.
void* compression_header(Elf_Scn* section) {
  if (!can_be_compressed(section, 0)) return nullptr;
  if (!is_compressed(section->header())) return fail_not_compressed();
  const Block* block = load_data(*section);
  if (block == nullptr) return nullptr;
  if (block->data.d_buf == nullptr || block->data.d_size < Chdr::size(block->is_64_bit)) {
    return fail(ELF_E_SECTION, "the compression header is cut short");
  }
  return block->data.d_buf;
}

/// Makes `prefix` and the compressed bytes the section's contents. Returns as `elf_compress` does.
int pack(Elf_Scn& section, GElf_Shdr header, int type, unsigned flags, Bytes prefix, Bytes plain) {
  Pool scratch;
  const Buffer packed = compress(scratch, type, plain);
  if (packed.data() == nullptr) return -1;
  header.sh_size = prefix.size() + packed.size();
  if (header.sh_size >= plain.size() && (flags & ELF_CHF_FORCE) == 0) return 0;
  uint8_t* bytes = section.elf->pool.bytes(header.sh_size);
  if (bytes == nullptr) return -1;
  std::ranges::copy(packed, std::ranges::copy(prefix, bytes).out);
  const size_t alignment = is_compressed(header) ? header.sh_addralign : 1;
  return replace_contents(section, header, {bytes, header.sh_size}, alignment) ? 1 : -1;
}

int compress_section(Elf_Scn& section, int type, unsigned flags) {
  GElf_Shdr header = section.header();
  if (is_compressed(header)) return fail_compressed(), -1;
  Pool scratch;
  const Joined plain = join_blocks(section, scratch);
  if (plain.bytes.data() == nullptr) return -1;

  const Encoding encoding = section.elf->encoding();
  const GElf_Chdr wide{.ch_type = static_cast<uint32_t>(type),
                       .ch_size = plain.bytes.size(),
                       .ch_addralign = std::max<uint64_t>(plain.alignment, header.sh_addralign)};
  GElf_Chdr in_class;
  if (!put<Chdr>(&in_class, encoding.is_64_bit, wide)) return -1;
  const size_t size = Chdr::size(encoding.is_64_bit);
  const uint8_t* prefix =
      translated(scratch, &in_class, size, ELF_T_CHDR, encoding, Direction::to_file);
  if (prefix == nullptr) return -1;
  header.sh_flags |= SHF_COMPRESSED;
  header.sh_addralign = record_alignment(ELF_T_CHDR, encoding.is_64_bit);
  return pack(section, header, type, flags, {prefix, size}, plain.bytes);
}

bool install_plain(Elf_Scn& section, GElf_Shdr header, Buffer plain) {
  header.sh_size = plain.size();
  return plain.data() != nullptr &&
         replace_contents(section, header, plain, std::max<uint64_t>(header.sh_addralign, 1));
}

bool decompress_section(Elf_Scn& section) {
  GElf_Chdr packing;
  if (gelf_getchdr(&section, &packing) == nullptr) return false;
  if ((packing.ch_addralign & (packing.ch_addralign - 1)) != 0) {
    return fail(ELF_E_SECTION, "ch_addralign is not a power of two");
  }
  GElf_Shdr header = section.header();
  header.sh_flags &= ~uint64_t{SHF_COMPRESSED};
  header.sh_addralign = packing.ch_addralign;
  return install_plain(section, header, unpack(section));
}

}  // namespace

std::span<uint8_t> unpack(Elf_Scn& section) {
  GElf_Chdr packing;
  if (gelf_getchdr(&section, &packing) == nullptr) return {};
  const Elf_Data& data = section.first->data;
  const Bytes all(static_cast<const uint8_t*>(data.d_buf), data.d_size);
  return decompress(section.elf->pool, packing.ch_type,
                    all.subspan(Chdr::size(section.elf->is_64_bit())), packing.ch_size);
}

}  // namespace unspool::libelf

using namespace unspool;
using namespace unspool::libelf;

Elf32_Chdr* elf32_getchdr(Elf_Scn* section) {
  if (elf32_getshdr(section) == nullptr) return nullptr;
  return static_cast<Elf32_Chdr*>(compression_header(section));
}

Elf64_Chdr* elf64_getchdr(Elf_Scn* section) {
  if (elf64_getshdr(section) == nullptr) return nullptr;
  return static_cast<Elf64_Chdr*>(compression_header(section));
}

GElf_Chdr* gelf_getchdr(Elf_Scn* section, GElf_Chdr* result) {
  const void* place = compression_header(section);
  if (place == nullptr) return nullptr;
  if (result == nullptr) return fail_null_argument();
  *result = get<Chdr>(place, section->elf->is_64_bit());
  return result;
}

int elf_compress(Elf_Scn* section, int type, unsigned flags) {
  if (!can_be_compressed(section, flags)) return -1;
  if (type == 0) return decompress_section(*section) ? 1 : -1;
  if (type != ELFCOMPRESS_ZLIB && type != ELFCOMPRESS_ZSTD) {
    return fail(ELF_E_UNIMPL, "unknown compression type"), -1;
  }
  return compress_section(*section, type, flags);
}

int elf_compress_gnu(Elf_Scn* section, int compress, unsigned flags) {
  if (!can_be_compressed(section, flags)) return -1;
  if (compress != 0 && compress != 1) return fail(ELF_E_UNIMPL, "unknown compression type"), -1;
  const GElf_Shdr header = section->header();
  if (is_compressed(header)) return fail_compressed(), -1;
  Pool scratch;
  const Buffer bytes = join_blocks(*section, scratch).bytes;
  if (bytes.data() == nullptr) return -1;

  if (compress == 1) {
    uint8_t prefix[gnu_header_size];
    const uint64_t size = byte_swap<uint64_t>(bytes.size());
    std::memcpy(std::ranges::copy(gnu_magic, prefix).out, &size, sizeof size);
    return pack(*section, header, ELFCOMPRESS_ZLIB, flags, prefix, bytes);
  }
  if (bytes.size() < gnu_header_size || !as_text(bytes).starts_with(gnu_magic)) {
    return fail_not_compressed(), -1;
  }
  const uint64_t size = byte_swap(load<uint64_t>(bytes.data() + gnu_magic.size()));
  const Buffer plain =
      decompress(section->elf->pool, ELFCOMPRESS_ZLIB, bytes.subspan(gnu_header_size), size);
  return install_plain(*section, header, plain) ? 1 : -1;
}
