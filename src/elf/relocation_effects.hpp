#pragma once

#include <cstdint>
#include <span>

namespace unspool::elf {

/// What one type of relocation does with the sum of its symbol and its addend.
struct RelocationEffect {
  enum class Operation : uint8_t {
    /// Stores an address or an offset, which must fit.
    store,
    /// Stores the distance from the place, as unwind tables do.
    store_distance,
    /// Stores the low bits of the first term of a difference.
    set,
    add,
    subtract,
    /// The place is right as it is, or is no part of what names an address.
    keep,
  };
  /// The `size` of a ULEB128 number, which keeps the length that it has.
  static constexpr uint8_t uleb128 = 0;

  uint16_t machine;
  uint16_t type;
  /// Of the place, in bytes.
  uint8_t size;
  Operation operation = Operation::store;
};

/// The types that give addresses of code, distances in code and offsets in debug sections; none
/// for an unknown machine. Thread-safe and signal-safe.
std::span<const RelocationEffect> relocation_effects(uint16_t machine);

}  // namespace unspool::elf
