#pragma once

#include <span>

#include "compat/libelf/source.hpp"

namespace unspool::libelf {

/// Bytes to write, or padding if there are none.
struct Piece {
  Extent extent;
  const uint8_t* bytes = nullptr;
};

/// Reserves the space that `source`'s file needs to have `size` bytes, and only then writes the
/// pieces, in order, and cuts the file to that size.
[[nodiscard]] bool write_pieces(const Source& source, std::span<const Piece> pieces, uint64_t size,
                                bool is_member);

}  // namespace unspool::libelf
