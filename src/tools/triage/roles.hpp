#pragma once

#include <string_view>

#include "resolve/resolver.hpp"

// Which calls say where a bug is, and which only how the program ended. Signatures depend on these
// rules.

namespace unspool::tools::triage {

enum class Role : uint8_t {
  program,
  /// Python's own native code.
  interpreter,
  /// The C and C++ libraries, allocators, sanitizers and the like.
  run_time,
  /// A function of those, such as `abort`, `malloc` or `std::terminate`, within which nothing is of
  /// interest: neither helpers with unknown names nor handlers of the program's.
  ending,
};

/// What a module's path tells of all its code. Never `ending`.
Role role_of_module(std::string_view path);

/// `name` is the call's `stable_name`. `is_static` says that the C library is in the program's
/// file.
Role role_of_call(const resolve::ShownCall& shown, std::string_view name, bool is_static);

bool is_cxx_library(std::string_view path);

/// Whether a function of the program is named like `die` or `check_failed`, which many bugs share.
bool is_named_as_failure(std::string_view name);

}  // namespace unspool::tools::triage
