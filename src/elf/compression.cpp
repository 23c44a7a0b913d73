#include "elf/compression.hpp"

#include <libdeflate.h>
#include <lzma.h>
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

#include <algorithm>

#include "base/text.hpp"

namespace unspool::elf {
namespace {

constexpr uint32_t zlib_format = 1;
constexpr uint32_t zstd_format = 2;
constexpr std::string_view old_prefix = ".zdebug_";
constexpr std::string_view old_magic = "ZLIB";
constexpr Error corrupt{ErrorKind::malformed, "corrupt compressed section"};
constexpr Error too_large{ErrorKind::too_large, "compressed section expands beyond the limit"};

uint64_t expansion_limit(Bytes stream) {
  constexpr uint64_t always_allowed = uint64_t{1} << 20;
  return std::min(max_expanded_size, always_allowed + stream.size() * max_expansion);
}

struct Compressed {
  uint32_t format = zlib_format;
  uint64_t size = 0;
  Bytes stream;
};

Result<Compressed> read_header(const Image& image, const Section& section, Bytes stored) {
  const bool is_old = (section.flags & SHF_COMPRESSED) == 0;
  ByteReader in(stored, is_old ? std::endian::big : image.order());
  Compressed header;
  if (is_old) {
    in.skip(old_magic.size());
    header.size = in.u64();
  } else {
    header.format = in.u32();
    if (image.is_64_bit()) in.skip(4);  // ch_reserved
    header.size = in.sized(image.address_size());
    in.skip(image.address_size());  // ch_addralign
  }
  if (!in.ok()) return corrupt;
  header.stream = in.rest();
  if (header.size > expansion_limit(header.stream)) return too_large;
  return header;
}

Status expand_zlib(Bytes stream, std::span<uint8_t> out) {
  // The codecs' malloc is the one in base/libc_stand_ins.hpp.
  libdeflate_decompressor* inflater = libdeflate_alloc_decompressor();
  if (inflater == nullptr) return out_of_memory;
  const libdeflate_result result = libdeflate_zlib_decompress(
      inflater, stream.data(), stream.size(), out.data(), out.size(), nullptr);
  libdeflate_free_decompressor(inflater);
  return result == LIBDEFLATE_SUCCESS ? Status() : corrupt;
}

Status expand_zstd(Bytes stream, std::span<uint8_t> out) {
  UNSPOOL_TRY(workspace, Pages::allocate(ZSTD_estimateDCtxSize()));
  ZSTD_DCtx* context = ZSTD_initStaticDCtx(workspace.bytes().data(), workspace.bytes().size());
  if (context == nullptr) return out_of_memory;
  const size_t size =
      ZSTD_decompressDCtx(context, out.data(), out.size(), stream.data(), stream.size());
  return size == out.size() ? Status() : corrupt;
}

/// The size that an xz stream's index, which is at its end, says it expands to.
Result<uint64_t> xz_expanded_size(Bytes stream, const lzma_allocator& allocator,
                                  uint64_t memory_limit) {
  if (stream.size() < size_t{2} * LZMA_STREAM_HEADER_SIZE) return corrupt;
  const size_t footer = stream.size() - LZMA_STREAM_HEADER_SIZE;
  lzma_stream_flags flags;
  if (lzma_stream_footer_decode(&flags, &stream[footer]) != LZMA_OK) return corrupt;
  if (flags.backward_size > footer) return corrupt;
  size_t position = footer - flags.backward_size;
  lzma_index* index = nullptr;
  const lzma_ret result =
      lzma_index_buffer_decode(&index, &memory_limit, &allocator, stream.data(), &position, footer);
  if (result != LZMA_OK) return result == LZMA_MEM_ERROR ? out_of_memory : corrupt;
  return lzma_index_uncompressed_size(index);
}

}  // namespace

std::optional<Section> find_debug_section(const Image& image, std::string_view name) {
  // Type units get sections of the same name, in groups or before the one that matters.
  std::optional<Section> found;
  for (size_t index = 1; index < image.section_count(); ++index) {
    const Section section = image.section(index);
    if (section.type == SHT_NOBITS || (section.flags & (SHF_GROUP | SHF_EXECINSTR)) != 0) continue;
    const std::string_view actual = image.name(section);
    const bool is_old_name =
        actual.starts_with(old_prefix) && drop_chars(actual, 2) == drop_chars(name, 1);
    if (actual == name || is_old_name) found = section;
  }
  return found;
}

bool is_compressed(const Image& image, const Section& section) {
  return (section.flags & SHF_COMPRESSED) != 0 ||
         (image.name(section).starts_with(old_prefix) &&
          as_text(image.contents(section).value_or({})).starts_with(old_magic));
}

Result<Pages> copy_section(const Image& image, const Section& section) {
  UNSPOOL_TRY(stored, image.contents(section));
  if (!is_compressed(image, section)) {
    UNSPOOL_TRY(pages, Pages::allocate(stored.size()));
    std::copy(stored.begin(), stored.end(), pages.bytes().begin());
    return std::move(pages);
  }
  UNSPOOL_TRY(header, read_header(image, section, stored));
  if (header.format != zlib_format && header.format != zstd_format) {
    return Error{ErrorKind::unsupported, "unknown section compression"};
  }
  UNSPOOL_TRY(pages, Pages::allocate(header.size));
  if (header.size == 0) return std::move(pages);
  UNSPOOL_CHECK(header.format == zlib_format ? expand_zlib(header.stream, pages.bytes())
                                             : expand_zstd(header.stream, pages.bytes()));
  return std::move(pages);
}

Result<Bytes> section_contents(const Image& image, const Section& section, Arena& arena) {
  if (!is_compressed(image, section)) return image.contents(section);
  UNSPOOL_TRY(pages, copy_section(image, section));
  return pages.move_to(arena);
}

Result<Bytes> expand_xz(Bytes stream, Arena& arena) {
  ScopedArena scratch;
  const lzma_allocator allocator{[](void* from, size_t count, size_t size) {
                                   return static_cast<Arena*>(from)->allocate(count * size);
                                 },
                                 [](void*, void*) {}, static_cast<Arena*>(&scratch)};
  uint64_t memory_limit = uint64_t{256} << 20;  // xz -9 needs 65 MiB.
  UNSPOOL_TRY(size, xz_expanded_size(stream, allocator, memory_limit));
  if (size > expansion_limit(stream)) return too_large;

  UNSPOOL_TRY(pages, Pages::allocate(size));
  size_t consumed = 0;
  size_t produced = 0;
  const lzma_ret result =
      lzma_stream_buffer_decode(&memory_limit, 0, &allocator, stream.data(), &consumed,
                                stream.size(), pages.bytes().data(), &produced, size);
  if (result != LZMA_OK) return result == LZMA_MEM_ERROR ? out_of_memory : corrupt;
  return pages.move_to(arena);
}

uint32_t debug_link_checksum(Bytes file) { return libdeflate_crc32(0, file.data(), file.size()); }

}  // namespace unspool::elf
