#pragma once

#include <sys/syscall.h>

#include <cstdint>
#include <string_view>

#include "base/function_ref.hpp"
#include "base/writer.hpp"

// The system calls that the handler makes and can do without, and the variable that tells it to.
// Everything here is thread-safe and signal-safe.

namespace unspool::crash {

inline constexpr const char* avoided_calls_variable = "UNSPOOL_AVOID_CALLS";

struct OptionalCall {
  std::string_view name;
  long number;
};

#define UNSPOOL_CALL(name) {#name, SYS_##name}
/// Those that the loader does not need, so that a sandbox may forbid them to a new program.
inline constexpr OptionalCall optional_calls[] = {UNSPOOL_CALL(sigaltstack),
                                                  UNSPOOL_CALL(getpid),
                                                  UNSPOOL_CALL(gettid),
                                                  UNSPOOL_CALL(clock_gettime),
                                                  UNSPOOL_CALL(kill),
                                                  UNSPOOL_CALL(tgkill),
                                                  UNSPOOL_CALL(rt_tgsigqueueinfo),
                                                  UNSPOOL_CALL(rt_sigqueueinfo),
                                                  UNSPOOL_CALL(rt_sigpending),
                                                  UNSPOOL_CALL(rt_sigtimedwait),
                                                  UNSPOOL_CALL(timer_create),
                                                  UNSPOOL_CALL(timer_settime),
                                                  UNSPOOL_CALL(timer_delete),
                                                  UNSPOOL_CALL(setitimer),
                                                  UNSPOOL_CALL(sched_yield),
                                                  UNSPOOL_CALL(ppoll),
                                                  UNSPOOL_CALL(prctl),
                                                  UNSPOOL_CALL(ioctl),
                                                  UNSPOOL_CALL(getdents64),
                                                  UNSPOOL_CALL(readlinkat),
                                                  UNSPOOL_CALL(mremap),
                                                  UNSPOOL_CALL(madvise),
                                                  UNSPOOL_CALL(munlock),
                                                  UNSPOOL_CALL(fcntl),
                                                  UNSPOOL_CALL(statx),
                                                  UNSPOOL_CALL(getpgid),
                                                  UNSPOOL_CALL(getresuid),
                                                  UNSPOOL_CALL(getresgid),
                                                  UNSPOOL_CALL(fgetxattr),
                                                  UNSPOOL_CALL(faccessat),
                                                  UNSPOOL_CALL(process_vm_readv)};
#undef UNSPOOL_CALL

inline constexpr size_t longest_avoided_calls = 512;

/// Writes "VARIABLE=name,name", or nothing if no call is forbidden.
void write_avoided_calls(Writer& entry, FunctionRef<bool(const OptionalCall&)> is_forbidden);

/// A bit for each of `optional_calls` that the variable names.
uint64_t read_avoided_calls();

}  // namespace unspool::crash
