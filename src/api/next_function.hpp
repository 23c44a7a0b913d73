#pragma once

#include <dlfcn.h>

#include <atomic>

namespace unspool::api {

/// The definition that one of ours overrides; null if there is none. Thread-safe, and signal-safe
/// after the first call.
template <class Function>
class NextFunction {
 public:
  explicit constexpr NextFunction(const char* name) : name_(name) {}

  Function* get() {
    Function* function = function_.load(std::memory_order_relaxed);
    if (function == nullptr) [[unlikely]] {
      function = reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name_));
      function_.store(function, std::memory_order_relaxed);
    }
    return function;
  }

 private:
  const char* name_;
  std::atomic<Function*> function_{nullptr};
};

/// Takes the place of a `NextFunction` where the linker has found the definition.
template <auto function>
struct LinkedFunction {
  static auto get() { return function; }
};

}  // namespace unspool::api
