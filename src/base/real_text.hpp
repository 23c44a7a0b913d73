#pragma once

#include "base/writer.hpp"

namespace unspool {

/// A binary format of floating-point numbers.
struct RealFormat {
  uint8_t exponent_bits;
  /// Below the leading one.
  uint8_t fraction_bits;
  bool stores_leading_bit = false;
};

inline constexpr RealFormat bfloat16{8, 7};
inline constexpr RealFormat binary16{5, 10};
inline constexpr RealFormat binary32{8, 23};
inline constexpr RealFormat binary64{11, 52};
inline constexpr RealFormat binary128{15, 112};
inline constexpr RealFormat x87_extended{15, 63, true};

/// Writes the fewest digits that read back as the number in these little-endian bytes, as in "2.5"
/// or "1e+100". Signal-safe, which the C and C++ libraries' conversions are not.
void print_real(Writer& out, Bytes bytes, RealFormat format);

}  // namespace unspool
