#pragma once

namespace unspool::crash {

using ForkHandler = void (*)();

// One build runs with glibc and with musl. glibc's `pthread_atfork` is a stub for the first of
// these, which musl lacks.
[[gnu::weak, gnu::visibility("default")]] int glibc_at_fork(ForkHandler, ForkHandler, ForkHandler,
                                                            void* library) asm("__register_atfork");
[[gnu::weak, gnu::visibility("default")]] int musl_at_fork(ForkHandler, ForkHandler,
                                                           ForkHandler) asm("pthread_atfork");
[[gnu::weak, gnu::visibility("hidden")]] extern void* this_library asm("__dso_handle");

/// Has the child of each `fork` call `handler`, until this library is unloaded. Thread-safe; not
/// signal-safe.
inline void call_in_forked_child(ForkHandler handler) {
  if (&glibc_at_fork != nullptr) {
    glibc_at_fork(nullptr, nullptr, handler, &this_library != nullptr ? this_library : nullptr);
  } else if (&musl_at_fork != nullptr) {
    musl_at_fork(nullptr, nullptr, handler);
  }
}

}  // namespace unspool::crash
