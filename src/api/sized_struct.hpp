#pragma once

#include <cerrno>
#include <cstddef>

#include "base/address.hpp"
#include "base/system.hpp"

// Public structs that start with their `size` may gain fields. A program built earlier has the
// shorter struct, so only what its `size` covers may be touched. Thread-safe and signal-safe.

namespace unspool::api {

/// Copies those of the listed `fields` that lie wholly in the first `size` bytes.
template <class T, class... Fields>
void copy_covered(const T& from, T& to, size_t size, Fields T::*... fields) {
  // A field in what was padding would be junk from an older program.
  static_assert((sizeof(size_t) + ... + sizeof(Fields)) == sizeof(T),
                "list every field but `size`, and leave no padding");
  const auto copy = [&]<class Field>(Field T::* field) {
    const T layout{};
    if (to_address(&(layout.*field)) - to_address(&layout) + sizeof(Field) <= size)
      to.*field = from.*field;
  };
  (copy(fields), ...);
}

/// A whole copy of the caller's struct, with zero for each field that it is too short to have, and
/// for all of them if it is null. Fails if its `size` has not been set.
template <class T, class... Fields>
Result<T> read_sized(const T* given, Fields T::*... fields) {
  T whole{sizeof(T)};
  if (given == nullptr) return whole;
  if (given->size < sizeof given->size) return sys::error_from(-EINVAL);
  copy_covered(*given, whole, given->size, fields...);
  return whole;
}

}  // namespace unspool::api
