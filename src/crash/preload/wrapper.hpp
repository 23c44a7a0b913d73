#pragma once

#include <unspool/common.h>

#include <cerrno>

#include "base/function_ref.hpp"
#include "base/next_function.hpp"
#include "base/system.hpp"

// libunspool-crash.so defines some of the C library's functions anew, and calls the real ones from
// there. The C library's declarations differ between versions and modes, so ours are in a namespace
// and get their symbol from a label. Each is as thread-safe and signal-safe as the one it wraps.

/// Defines `next_NAME`, whose `get` gives the real function. It is looked up as we start, since
/// that takes the loader's lock, which a signal handler, a vfork child or a constructor's thread
/// may not.
#define UNSPOOL_NEXT(Type, name, ...)                                                           \
  static constinit ::unspool::NextFunction<Type> next_##name{#name __VA_OPT__(, ) __VA_ARGS__}; \
  [[gnu::constructor(101)]] static void find_##name() {                                         \
    if (next_##name.get() == nullptr) dlerror();                                                \
  }

/// That, and the start of the wrapper for `name`.
#define UNSPOOL_WRAPPER(Result, name, parameters, ...)             \
  UNSPOOL_NEXT(Result parameters, name __VA_OPT__(, ) __VA_ARGS__) \
  UNSPOOL_API Result wrap_##name parameters asm(#name);            \
  Result wrap_##name parameters

/// For the wrapper of a function that some C libraries lack.
#define UNSPOOL_REQUIRE(name) \
  if (next_##name.get() == nullptr) return errno = ENOSYS, -1

/// Gives a wrapper a second symbol.
#define UNSPOOL_ALIAS(name, second) \
  [[gnu::alias(#name)]] UNSPOOL_API decltype(wrap_##name) wrap_##second asm(#second)

namespace unspool::preload {

/// Installs the handler, unless that has been done. Normally our constructor is the first code to
/// run, but one library alone can have that place, and before glibc 2.34 libpthread takes it.
void start();

/// Whether we run under Valgrind, which keeps track of stacks, and would take a frame that we move
/// for the program's mistake.
bool is_under_valgrind();

}  // namespace unspool::preload
