#pragma once

#include "compat/libelf/model.hpp"

// The calls into libdeflate and libzstd, either of which a build may lack. On failure each sets the
// thread's error. `type` is ELFCOMPRESS_ZLIB or ELFCOMPRESS_ZSTD.

namespace unspool::libelf {

using Buffer = std::span<uint8_t>;

/// Fills `plain`, which has the size that the data is said to have.
bool unpack(uint32_t type, Bytes packed, Buffer plain);

/// Empty on failure.
Buffer compress(Pool& scratch, int type, Bytes plain);

bool add_to_checksum(uint32_t& crc, Bytes bytes);

}  // namespace unspool::libelf
