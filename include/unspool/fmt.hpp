// Lets fmt and spdlog format traces, their entries and frames, as `to_string` writes them:
//
//   spdlog::error("it failed at\n{}", unspool::stacktrace::current());
//
// Thread-safe; not signal-safe. std::format needs only <unspool/stacktrace.hpp>.
#ifndef UNSPOOL_FMT_HPP
#define UNSPOOL_FMT_HPP

#include <unspool/stacktrace.hpp>

// spdlog may bring a copy of fmt, which must not be mixed with another. Its header finds the one
// that it uses. Without CMake's definitions to go by, include spdlog before this.
#ifndef FMT_FORMAT_H_
#if (defined(SPDLOG_COMPILED_LIB) && !defined(SPDLOG_USE_STD_FORMAT)) || \
    (!__has_include(<fmt/format.h>) && __has_include(<spdlog/fmt/fmt.h>))
#include <spdlog/fmt/fmt.h>
#else
#include <fmt/format.h>
#endif
#endif

// spdlog can be set to use std::format, and then there may be no fmt.
#ifdef FMT_FORMAT_H_
template <>
struct fmt::formatter<unspool::stacktrace>
    : unspool::detail::text_formatter<fmt::formatter<fmt::string_view>, fmt::string_view> {};
template <>
struct fmt::formatter<unspool::stacktrace_entry>
    : unspool::detail::text_formatter<fmt::formatter<fmt::string_view>, fmt::string_view> {};
template <>
struct fmt::formatter<unspool::frame>
    : unspool::detail::text_formatter<fmt::formatter<fmt::string_view>, fmt::string_view> {};
#endif

#endif
