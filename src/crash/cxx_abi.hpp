#pragma once

#include <cstdint>

#include "base/address.hpp"
#include "base/bytes.hpp"

// Reads the Itanium C++ ABI's records of exceptions, as libstdc++ and libc++abi lay them out,
// without linking either. Signal-safe.

namespace unspool::crash {

/// `__cxa_get_globals`, whose result starts with the record of the exception being handled.
using GetExceptionGlobals = void* (*)();

/// The thrown object that the calling thread is handling; 0 if there is none, or it is not C++'s.
inline Address current_exception_object(GetExceptionGlobals get_globals) {
  struct Layout {
    uint64_t exception_class;
    size_t class_offset;
    size_t primary_offset;
  };
  // "GNUCC++" and "CLNGC++". The last byte is 1 in a record made by `std::rethrow_exception`.
  constexpr Layout layouts[] = {{0x474e5543432b2b00, 80, 0}, {0x434c4e47432b2b00, 96, 8}};
  constexpr size_t unwind_header_size = 32;

  const auto record = load<Address>(get_globals());
  if (record == 0) return 0;
  for (const Layout& layout : layouts) {
    const auto found = load<uint64_t>(to_pointer(record + layout.class_offset));
    if (found == layout.exception_class) return record + layout.class_offset + unwind_header_size;
    if (found == layout.exception_class + 1) {
      return load<Address>(to_pointer(record + layout.primary_offset));
    }
  }
  return 0;
}

/// The `std::type_info` of a thrown object.
inline Address type_of_exception(Address object) {
  constexpr size_t distance = 112;
  return load<Address>(to_pointer(object - distance));
}

}  // namespace unspool::crash
