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

/// The checksum that .gnu_debuglink records.
Result<uint32_t> debug_link_checksum(Bytes file);

}  // namespace unspool::elf::codecs
