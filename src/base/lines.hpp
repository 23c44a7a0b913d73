#pragma once

#include "base/function_ref.hpp"
#include "base/page_vector.hpp"
#include "base/text.hpp"

namespace unspool {

/// Visits the lines of a file of /proc, until `visit` returns false. Thread-safe and signal-safe.
inline Status for_each_line(const sys::File& file, FunctionRef<bool(std::string_view)> visit) {
  // Holds any line: a path takes at most four characters for each of its 4,096 bytes.
  constexpr size_t buffer_size = size_t{32} << 10;
  PageVector<char> storage;
  if (!storage.reserve(buffer_size)) return out_of_memory;
  const std::span<char> buffer(storage.begin(), buffer_size);

  for (size_t kept = 0;;) {
    UNSPOOL_TRY(count, file.read(buffer.subspan(kept)));
    if (count == 0) return {};
    std::string_view text(buffer.data(), kept + count);
    while (text.find('\n') != std::string_view::npos) {
      if (!visit(take_until(text, '\n'))) return {};
    }
    kept = text.size();
    std::memmove(buffer.data(), text.data(), kept);
  }
}

}  // namespace unspool
