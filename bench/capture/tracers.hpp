#pragma once

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>

/// The signature that `backtrace` and `unw_backtrace` share.
using Tracer = int (*)(void** buffer, int size);

[[gnu::noinline]] inline int trace_nothing(void** /*buffer*/, int /*size*/) {
  asm volatile("");
  return 0;
}

inline void* load_symbol(const char* library, const char* name) {
  void* handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  void* symbol = handle != nullptr ? dlsym(handle, name) : nullptr;
  if (symbol == nullptr) {
    std::fprintf(stderr, "%s\n", dlerror());
    std::exit(1);
  }
  return symbol;
}

/// "unspool", "libunwind", "glibc" or "none". All are loaded and called in the same way.
inline Tracer load_tracer(std::string_view name) {
  void* symbol = name == "unspool"     ? load_symbol(UNSPOOL_EXECINFO, "backtrace")
                 : name == "libunwind" ? load_symbol("libunwind.so.8", "unw_backtrace")
                 : name == "glibc"     ? load_symbol("libc.so.6", "backtrace")
                                       : nullptr;
  return symbol != nullptr ? reinterpret_cast<Tracer>(symbol) : trace_nothing;
}
