#pragma once

#include <array>

#include "base/bytes.hpp"

namespace unspool {

using Md5 = std::array<uint8_t, 16>;

/// The digest of RFC 1321, which DWARF 5 records of source files. It is our own because libiberty's
/// is under the GPL without the demangler's exception. Thread-safe and signal-safe.
Md5 md5_of(Bytes bytes);

}  // namespace unspool
