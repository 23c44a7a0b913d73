#pragma once

#include <unspool/common.h>

#include "api/next_function.hpp"
#include "base/function_ref.hpp"
#include "base/system.hpp"

// libunspool-crash.so defines some of the C library's functions anew, and calls the real ones from
// there. The C library's declarations differ between versions and modes, so ours are in a namespace
// and get their symbol from a label. Each is as thread-safe and signal-safe as the one it wraps.

/// Declares and begins the wrapper for `name`, which calls the real function as `next_NAME.get()`.
#define UNSPOOL_WRAPPER(Result, name, parameters, ...)                          \
  static constinit ::unspool::api::NextFunction<Result parameters> next_##name{ \
      #name __VA_OPT__(, ) __VA_ARGS__};                                        \
  UNSPOOL_API Result wrap_##name parameters asm(#name);                         \
  Result wrap_##name parameters

/// Gives a wrapper a second symbol.
#define UNSPOOL_ALIAS(name, second) \
  [[gnu::alias(#name)]] UNSPOOL_API decltype(wrap_##name) wrap_##second asm(#second)

/// Looks the real function up as we start, since a signal handler or a vfork child may not. It must
/// be one that every C library has.
#define UNSPOOL_FIND_EARLY(name) \
  [[gnu::constructor(101)]] static void find_##name() { next_##name.get(); }

namespace unspool::preload {

/// Installs the handler, unless that has been done. Normally our constructor is the first code to
/// run, but one library alone can have that place, and before glibc 2.34 libpthread takes it.
void start();

}  // namespace unspool::preload
