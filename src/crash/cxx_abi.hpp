#pragma once

#include <cstddef>
#include <cstdint>

#include "base/address.hpp"

// Reads the Itanium C++ ABI's records of exceptions, as libstdc++ and libc++abi lay them out,
// without linking either. Signal-safe.

namespace unspool::crash {

/// `__cxa_get_globals`, whose result starts with the record of the exception being handled.
using GetExceptionGlobals = void* (*)();

/// The thrown object that the thread with these globals is handling; 0 if there is none, or it is
/// not C++'s. `word_at` reads its process's memory.
template <class WordAt>
Address current_exception_object(Address globals, const WordAt& word_at) {
  struct Layout {
    uint64_t exception_class;
    size_t class_offset;
    size_t primary_offset;
  };
  // "GNUCC++" and "CLNGC++". The last byte is 1 in a record made by `std::rethrow_exception`.
  constexpr Layout layouts[] = {{0x474e5543432b2b00, 80, 0}, {0x434c4e47432b2b00, 96, 8}};
  constexpr size_t unwind_header_size = 32;

  const Address record = word_at(globals);
  if (record == 0) return 0;
  for (const Layout& layout : layouts) {
    const uint64_t found = word_at(record + layout.class_offset);
    if (found == layout.exception_class) return record + layout.class_offset + unwind_header_size;
    if (found == layout.exception_class + 1) {
      return word_at(record + layout.primary_offset);
    }
  }
  return 0;
}

/// How far before a thrown object the pointer to its `std::type_info` lies.
inline constexpr size_t exception_type_distance = 112;

}  // namespace unspool::crash
