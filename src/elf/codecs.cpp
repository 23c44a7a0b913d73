#include "elf/codecs.hpp"

#if UNSPOOL_HAS_DEFLATE
#include <libdeflate.h>
#endif
#if UNSPOOL_HAS_LZMA
#include <lzma.h>
#endif
#if UNSPOOL_HAS_Z
#define ZLIB_CONST
#include <zlib.h>
#endif
#if UNSPOOL_HAS_ZSTD
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>
#endif

#include <algorithm>
#include <utility>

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

Result<uint32_t> debug_link_checksum(Bytes part, uint32_t so_far) {
  return libdeflate_crc32(so_far, part.data(), part.size());
}

#else

Status expand_zlib(Bytes /*stream*/, std::span<uint8_t> /*out*/) {
  return Error{ErrorKind::left_out,
               "the debug information is compressed, and unspool was built without libdeflate"};
}

Result<uint32_t> debug_link_checksum(Bytes /*part*/, uint32_t /*so_far*/) {
  return Error{ErrorKind::left_out,
               "the debug file cannot be checked, since unspool was built without libdeflate"};
}

#endif

// libdeflate is much faster than zlib, but cannot pause.
#if UNSPOOL_HAS_Z && UNSPOOL_HAS_DEFLATE

namespace {

struct ZlibState {
  z_stream inflater;
  size_t used;
  /// For what zlib allocates: its tables, and a window of 32 KiB.
  alignas(16) uint8_t heap[size_t{48} << 10];
};

Status start_zlib(Bytes stream, std::span<uint8_t> state) {
  auto* own = new (state.data()) ZlibState();
  z_stream& inflater = own->inflater;
  inflater.opaque = own;
  inflater.zalloc = [](void* from, uInt count, uInt size) -> void* {
    auto& owner = *static_cast<ZlibState*>(from);
    const size_t wanted = align_up(uint64_t{count} * size, 16);
    if (wanted > sizeof owner.heap - owner.used) return nullptr;
    return &owner.heap[std::exchange(owner.used, owner.used + wanted)];
  };
  inflater.zfree = [](void*, void*) {};
  inflater.next_in = stream.data();
  // The checksum is at the end, which is seldom reached.
  return inflateInit(&inflater) == Z_OK && inflateValidate(&inflater, 0) == Z_OK ? Status()
                                                                                 : corrupt;
}

Status go_on_with_zlib(Bytes stream, std::span<uint8_t> state, std::span<uint8_t> out) {
  z_stream& inflater = reinterpret_cast<ZlibState*>(state.data())->inflater;
  const auto left = static_cast<size_t>(stream.data() + stream.size() - inflater.next_in);
  inflater.avail_in = static_cast<uInt>(std::min<size_t>(left, UINT32_MAX));
  inflater.next_out = out.data();
  inflater.avail_out = static_cast<uInt>(out.size());
  const int result = inflate(&inflater, Z_NO_FLUSH);
  return (result == Z_OK || result == Z_STREAM_END) && inflater.avail_out == 0 ? Status() : corrupt;
}

}  // namespace

const Resumable* resumable_zlib() {
  static constexpr Resumable zlib{[](Bytes) { return sizeof(ZlibState); }, start_zlib,
                                  go_on_with_zlib};
  return &zlib;
}

#else

const Resumable* resumable_zlib() { return nullptr; }

#endif

#if UNSPOOL_HAS_ZSTD

namespace {

/// The decompressor's own memory follows it.
struct ZstdState {
  ZSTD_DStream* context;
  size_t consumed;
};

size_t zstd_state_size(Bytes stream) {
  const size_t size = ZSTD_estimateDStreamSize_fromFrame(stream.data(), stream.size());
  return ZSTD_isError(size) != 0 ? SIZE_MAX : sizeof(ZstdState) + size;
}

Status start_zstd(Bytes /*stream*/, std::span<uint8_t> state) {
  const std::span<uint8_t> rest = state.subspan(sizeof(ZstdState));
  const auto* own = new (state.data()) ZstdState{ZSTD_initStaticDStream(rest.data(), rest.size())};
  return own->context != nullptr ? Status() : corrupt;
}

Status go_on_with_zstd(Bytes stream, std::span<uint8_t> state, std::span<uint8_t> out) {
  auto& own = *reinterpret_cast<ZstdState*>(state.data());
  ZSTD_inBuffer from{stream.data(), stream.size(), own.consumed};
  // It returns at the end of each frame, and linkers write many.
  for (ZSTD_outBuffer to{out.data(), out.size(), 0}; to.pos < to.size;) {
    const size_t before = from.pos + to.pos;
    const size_t result = ZSTD_decompressStream(own.context, &to, &from);
    if (ZSTD_isError(result) != 0 || from.pos + to.pos == before) return corrupt;
  }
  own.consumed = from.pos;
  return {};
}

}  // namespace

const Resumable* resumable_zstd() {
  static constexpr Resumable zstd{zstd_state_size, start_zstd, go_on_with_zstd};
  return &zstd;
}

Status expand_zstd(Bytes stream, std::span<uint8_t> out) {
  UNSPOOL_TRY(workspace, Pages::allocate(ZSTD_estimateDCtxSize()));
  ZSTD_DCtx* context = ZSTD_initStaticDCtx(workspace.bytes().data(), workspace.bytes().size());
  if (context == nullptr) return out_of_memory;
  const size_t size =
      ZSTD_decompressDCtx(context, out.data(), out.size(), stream.data(), stream.size());
  return size == out.size() ? Status() : corrupt;
}

#else

const Resumable* resumable_zstd() { return nullptr; }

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
