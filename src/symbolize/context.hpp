#pragma once

#include "base/arena.hpp"
#include "symbolize/search_options.hpp"

namespace unspool::symbolize {

/// What all parts of one symbolizer share.
struct Context {
  explicit Context(const SearchOptions& search_options) : options(search_options) {}

  void warn(std::string_view path, const Error& cause) const {
    if (options.hooks != nullptr) options.hooks->warn(path, cause);
  }

  SearchOptions options;
  ScopedArena arena;
};

}  // namespace unspool::symbolize
