#pragma once

#include "support/toolchain.hpp"
#include "support/workspace.hpp"

namespace unspool::testing {

inline std::string backtrace_program(const std::string& name) {
  return source_path("tests/compat/libbacktrace/programs/" + name);
}

inline const Words our_header{"-I" + source_path("include/unspool/compat/only/libbacktrace")};
inline const Words our_archive{staged_path("lib/unspool/libbacktrace.a"), "-pthread"};
inline const Words our_library{"-L" + staged_path("lib/unspool"), "-lbacktrace",
                               "-Wl,-rpath," + staged_path("lib/unspool")};
/// gcc has it among its own files.
inline const Words gccs_archive{"-lbacktrace"};

}  // namespace unspool::testing
