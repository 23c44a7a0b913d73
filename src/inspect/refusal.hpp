#pragma once

#include <cerrno>
#include <optional>

#include "base/result.hpp"

// Explains why a process cannot be traced.

namespace unspool::inspect {

inline constexpr Error no_such_process{ErrorKind::not_found, "no such process", ESRCH};
inline constexpr Error already_traced{
    ErrorKind::system, "it has another tracer, such as gdb or strace: detach that first", EBUSY};

/// What decides whether we may trace a process.
struct TraceRights {
  bool has_tracer = false;
  bool same_user = true;
  /// CAP_SYS_PTRACE.
  bool privileged = false;
  /// kernel.yama.ptrace_scope.
  int scope = 0;
};

/// Reads those facts from /proc. Thread-safe.
TraceRights rights_over(int process, int thread);

/// Why the kernel said no, and what to do about it. Thread-safe.
Error explain_refusal(const TraceRights& rights);

}  // namespace unspool::inspect
