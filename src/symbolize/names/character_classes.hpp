#pragma once

#include <array>
#include <cstdint>

namespace unspool::symbolize {

/// The bits that libiberty's ISDIGIT, ISLOWER, ISUPPER, ISALNUM and ISXDIGIT test.
inline constexpr uint16_t digit_class = 0x4;
inline constexpr uint16_t lower_class = 0x8;
inline constexpr uint16_t upper_class = 0x80;
inline constexpr uint16_t hex_digit_class = 0x100;

/// Those bits for each character: the table that libiberty's Rust demangler reads.
extern const std::array<uint16_t, 256> character_classes asm("unspool_own_character_classes");

}  // namespace unspool::symbolize
