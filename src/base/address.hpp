#pragma once

#include <cstdint>

namespace unspool {

/// An address in a running or dumped process.
using Address = uint64_t;

/// An address as an ELF file spells it: a process's address minus the module's load bias.
using FileAddress = uint64_t;

/// The half-open interval [start, end).
struct AddressRange {
  uint64_t start = 0;
  uint64_t end = 0;

  constexpr uint64_t size() const { return end - start; }
  constexpr bool empty() const { return end <= start; }
  constexpr bool contains(uint64_t address) const { return address >= start && address < end; }
  constexpr bool contains(uint64_t address, uint64_t length) const {
    return contains(address) && length <= end - address;
  }
  constexpr bool overlaps(AddressRange other) const {
    return start < other.end && other.start < end;
  }
  constexpr bool operator==(const AddressRange&) const = default;
};

inline constexpr AddressRange all_addresses{0, UINT64_MAX};

template <class T = void>
T* to_pointer(Address address) {
  return reinterpret_cast<T*>(address);
}

/// An object and not a function, so that argument-dependent look-up never finds std::to_address.
inline constexpr auto to_address = [](const volatile void* pointer) {
  return reinterpret_cast<Address>(pointer);
};

}  // namespace unspool
