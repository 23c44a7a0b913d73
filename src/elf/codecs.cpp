#include "elf/codecs.hpp"

#if UNSPOOL_HAS_DEFLATE
#include <libdeflate.h>
#endif
#if UNSPOOL_HAS_LZMA
#include <lzma.h>
#endif
#if UNSPOOL_HAS_ZSTD
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>
#endif

#include "base/arena.hpp"
#include "elf/pages.hpp"

namespace unspool::elf::codecs {

#if UNSPOOL_HAS_DEFLATE

Status expand_zlib(Bytes stream, std::span<uint8_t> out) {
  // The codecs' malloc is the one in base/libc_stand_ins.hpp.
  libdeflate_decompressor* inflater = libdeflate_alloc_decompressor();
  if (inflater == nullptr) return out_of_memory;
  const libdeflate_result result = libdeflate_zlib_decompress(
      inflater, stream.data(), stream.size(), out.data(), out.size(), nullptr);
  libdeflate_free_decompressor(inflater);
  return result == LIBDEFLATE_SUCCESS ? Status() : corrupt;
}

Result<uint32_t> debug_link_checksum(Bytes file) {
  return libdeflate_crc32(0, file.data(), file.size());
}

#else

Status expand_zlib(Bytes /*stream*/, std::span<uint8_t> /*out*/) {
  return Error{ErrorKind::left_out,
               "the debug information is compressed, and unspool was built without libdeflate"};
}

Result<uint32_t> debug_link_checksum(Bytes /*file*/) {
  return Error{ErrorKind::left_out,
               "the debug file cannot be checked, since unspool was built without libdeflate"};
}

#endif

#if UNSPOOL_HAS_ZSTD

Status expand_zstd(Bytes stream, std::span<uint8_t> out) {
  UNSPOOL_TRY(workspace, Pages::allocate(ZSTD_estimateDCtxSize()));
  ZSTD_DCtx* context = ZSTD_initStaticDCtx(workspace.bytes().data(), workspace.bytes().size());
  if (context == nullptr) return out_of_memory;
  const size_t size =
      ZSTD_decompressDCtx(context, out.data(), out.size(), stream.data(), stream.size());
  return size == out.size() ? Status() : corrupt;
}

#else

Status expand_zstd(Bytes /*stream*/, std::span<uint8_t> /*out*/) {
  return Error{ErrorKind::left_out,
               "the debug information is compressed, and unspool was built without libzstd"};
}

#endif

#if UNSPOOL_HAS_LZMA

namespace {

/// What liblzma may allocate from while this lives.
struct XzMemory {
  ScopedArena arena;
  uint64_t limit = uint64_t{256} << 20;  // xz -9 needs 65 MiB.
  lzma_allocator allocator{[](void* from, size_t count, size_t size) {
                             return static_cast<Arena*>(from)->allocate(count * size);
                           },
                           [](void*, void*) {}, static_cast<Arena*>(&arena)};
};

Status status_of(lzma_ret result) {
  if (result == LZMA_OK) return {};
  return result == LZMA_MEM_ERROR ? out_of_memory : corrupt;
}

}  // namespace

Result<uint64_t> xz_expanded_size(Bytes stream) {
  if (stream.size() < size_t{2} * LZMA_STREAM_HEADER_SIZE) return corrupt;
  const size_t footer = stream.size() - LZMA_STREAM_HEADER_SIZE;
  lzma_stream_flags flags;
  if (lzma_stream_footer_decode(&flags, &stream[footer]) != LZMA_OK) return corrupt;
  if (flags.backward_size > footer) return corrupt;
  size_t position = footer - flags.backward_size;
  XzMemory memory;
  lzma_index* index = nullptr;
  UNSPOOL_CHECK(status_of(lzma_index_buffer_decode(&index, &memory.limit, &memory.allocator,
                                                   stream.data(), &position, footer)));
  return lzma_index_uncompressed_size(index);
}

Status expand_xz(Bytes stream, std::span<uint8_t> out) {
  XzMemory memory;
  size_t consumed = 0;
  size_t produced = 0;
  return status_of(lzma_stream_buffer_decode(&memory.limit, 0, &memory.allocator, stream.data(),
                                             &consumed, stream.size(), out.data(), &produced,
                                             out.size()));
}

#else

constexpr Error no_xz{ErrorKind::left_out,
                      "the names are in MiniDebugInfo, and unspool was built without liblzma"};

Result<uint64_t> xz_expanded_size(Bytes /*stream*/) { return no_xz; }
Status expand_xz(Bytes /*stream*/, std::span<uint8_t> /*out*/) { return no_xz; }

#endif

}  // namespace unspool::elf::codecs
