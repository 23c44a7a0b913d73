#pragma once

#include "resolve/resolver.hpp"

namespace unspool::report {

/// Whose code a call is.
enum class CodeOwner : uint8_t {
  /// Also a library of the user's, and whatever cannot be told.
  program,
  /// That of C++ or Rust.
  standard_library,
  /// Any other header under /usr/include and its like.
  system_header,
  /// The C library, the loader, the compiler's run time, the vDSO, and unspool.
  system_library,
};

/// Whether the module is glibc or musl, with their threads. Thread-safe and signal-safe.
bool is_c_library(std::string_view path);

/// Whether it is that, the C++ library, or another of `CodeOwner::system_library`. Thread-safe and
/// signal-safe.
bool is_system_library(std::string_view path);

/// Judges by the call's source file and module, and not by its name: a program's `std::hash` is its
/// own. Thread-safe and signal-safe.
CodeOwner owner_of(const resolve::ShownCall& shown);

}  // namespace unspool::report
