#include "compat/libelf/codecs.hpp"

#if UNSPOOL_HAS_DEFLATE
#include <libdeflate.h>
#endif
#if UNSPOOL_HAS_ZSTD
#include <zstd.h>
#endif

namespace unspool::libelf {
namespace {

[[maybe_unused]] Failed fail_corrupt() {
  return fail(ELF_E_SECTION, "the compressed data is corrupt");
}

#if UNSPOOL_HAS_DEFLATE

/// A linker may have joined several streams.
bool inflate_streams(libdeflate_decompressor* inflater, Bytes packed, Buffer plain) {
  do {
    size_t consumed = 0;
    size_t produced = 0;
    if (libdeflate_zlib_decompress_ex(inflater, packed.data(), packed.size(), plain.data(),
                                      plain.size(), &consumed, &produced) != LIBDEFLATE_SUCCESS) {
      return fail_corrupt();
    }
    packed = packed.subspan(consumed);
    plain = plain.subspan(produced);
  } while (!plain.empty());
  return true;
}

bool unpack_zlib(Bytes packed, Buffer plain) {
  libdeflate_decompressor* inflater = libdeflate_alloc_decompressor();
  if (inflater == nullptr) return fail_memory();
  const bool is_intact = inflate_streams(inflater, packed, plain);
  libdeflate_free_decompressor(inflater);
  return is_intact;
}

Buffer compress_zlib(Pool& scratch, Bytes plain) {
  constexpr int level = 9;
  const size_t capacity = libdeflate_zlib_compress_bound(nullptr, plain.size());
  uint8_t* packed = scratch.bytes(capacity);
  if (packed == nullptr) return {};
  libdeflate_compressor* deflater = libdeflate_alloc_compressor(level);
  if (deflater == nullptr) return fail_memory(), Buffer();
  const size_t size =
      libdeflate_zlib_compress(deflater, plain.data(), plain.size(), packed, capacity);
  libdeflate_free_compressor(deflater);
  return {packed, size};
}

#else

Failed fail_without_zlib() { return fail(ELF_E_UNIMPL, "unspool was built without libdeflate"); }
bool unpack_zlib(Bytes /*packed*/, Buffer /*plain*/) { return fail_without_zlib(); }
Buffer compress_zlib(Pool& /*scratch*/, Bytes /*plain*/) { return fail_without_zlib(), Buffer(); }

#endif

#if UNSPOOL_HAS_ZSTD

bool unpack_zstd(Bytes packed, Buffer plain) {
  const size_t size = ZSTD_decompress(plain.data(), plain.size(), packed.data(), packed.size());
  return size == plain.size() || fail_corrupt();
}

Buffer compress_zstd(Pool& scratch, Bytes plain) {
  const size_t capacity = ZSTD_compressBound(plain.size());
  uint8_t* packed = scratch.bytes(capacity);
  if (packed == nullptr) return {};
  const size_t size =
      ZSTD_compress(packed, capacity, plain.data(), plain.size(), ZSTD_CLEVEL_DEFAULT);
  if (ZSTD_isError(size)) return fail_memory(), Buffer();
  return {packed, size};
}

#else

Failed fail_without_zstd() { return fail(ELF_E_UNIMPL, "unspool was built without libzstd"); }
bool unpack_zstd(Bytes /*packed*/, Buffer /*plain*/) { return fail_without_zstd(); }
Buffer compress_zstd(Pool& /*scratch*/, Bytes /*plain*/) { return fail_without_zstd(), Buffer(); }

#endif

}  // namespace

bool unpack(uint32_t type, Bytes packed, Buffer plain) {
  return type == ELFCOMPRESS_ZSTD ? unpack_zstd(packed, plain) : unpack_zlib(packed, plain);
}

Buffer compress(Pool& scratch, int type, Bytes plain) {
  return type == ELFCOMPRESS_ZSTD ? compress_zstd(scratch, plain) : compress_zlib(scratch, plain);
}

bool add_to_checksum([[maybe_unused]] uint32_t& crc, [[maybe_unused]] Bytes bytes) {
#if UNSPOOL_HAS_DEFLATE
  crc = libdeflate_crc32(crc, bytes.data(), bytes.size());
  return true;
#else
  return fail_without_zlib();
#endif
}

}  // namespace unspool::libelf
