#pragma once

#include "base/bytes.hpp"
#include "base/result.hpp"

// The calls into the decompressing libraries. A build may lack any of them, and the error then
// names the library. Everything here is thread-safe and signal-safe.

namespace unspool::elf::codecs {

inline constexpr Error corrupt{ErrorKind::malformed, "corrupt compressed section"};

/// Each of these fills `out`, which has the size that the stream is said to expand to.
Status expand_zlib(Bytes stream, std::span<uint8_t> out);
Status expand_zstd(Bytes stream, std::span<uint8_t> out);
Status expand_xz(Bytes stream, std::span<uint8_t> out);

/// The size that an xz stream's index, which is at its end, says it expands to.
Result<uint64_t> xz_expanded_size(Bytes stream);

/// A decompressor that can pause. All that it knows lies in `state`, so a copy of those bytes takes
/// it back to an earlier point, if it is put at the same address.
struct Resumable {
  size_t (*state_size)(Bytes stream);
  Status (*start)(Bytes stream, std::span<uint8_t> state);
  /// Fills `out` with the next bytes.
  Status (*go_on)(Bytes stream, std::span<uint8_t> state, std::span<uint8_t> out);
};

/// Null if the library is left out.
const Resumable* resumable_zlib();
const Resumable* resumable_zstd();

/// The checksum that .gnu_debuglink records, given that of the file's bytes before `part`.
Result<uint32_t> debug_link_checksum(Bytes part, uint32_t so_far);

}  // namespace unspool::elf::codecs
