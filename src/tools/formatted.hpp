#pragma once

#include <fmt/format.h>

#include <string>

namespace unspool {

std::string formatted_from(fmt::string_view pattern, fmt::format_args arguments);

/// `fmt::format`, compiled once. We use fmt without its library, and so each file that called it
/// would take seconds longer to build.
template <class... Arguments>
std::string formatted(fmt::format_string<Arguments...> pattern, Arguments&&... arguments) {
#if FMT_VERSION >= 100000
  return formatted_from(pattern.get(), fmt::make_format_args(arguments...));
#else
  return formatted_from(pattern, fmt::make_format_args(arguments...));
#endif
}

}  // namespace unspool
