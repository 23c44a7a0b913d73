#pragma once

#include <span>
#include <string_view>

namespace unspool::report {

/// What a program has said of itself or of one of its threads, such as its release or a request.
struct Annotation {
  std::string_view key;
  std::string_view value;

  bool operator==(const Annotation&) const = default;
};

/// No two have the same key.
using Annotations = std::span<const Annotation>;

}  // namespace unspool::report
