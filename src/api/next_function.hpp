#pragma once

#include <dlfcn.h>

#include <atomic>

namespace unspool::api {

/// musl lacks it.
[[gnu::weak, gnu::visibility("default")]] void* find_version(void*, const char*,
                                                             const char*) asm("dlvsym");

/// The definition that one of ours overrides; null if there is none. Thread-safe, and signal-safe
/// after the first call.
template <class Function>
class NextFunction {
 public:
  /// `version` is for a function that glibc has in several versions on x86-64. Before 2.36 it would
  /// give the oldest.
  explicit constexpr NextFunction(const char* name, const char* version = nullptr)
      : name_(name), version_(version) {}

  Function* get() {
    Function* function = function_.load(std::memory_order_relaxed);
    if (function == nullptr) [[unlikely]] {
      function = reinterpret_cast<Function*>(find());
      function_.store(function, std::memory_order_relaxed);
    }
    return function;
  }

 private:
  void* find() const {
#if defined(__x86_64__)
    if (version_ != nullptr && &find_version != nullptr) {
      if (void* function = find_version(RTLD_NEXT, name_, version_)) return function;
    }
#endif
    return dlsym(RTLD_NEXT, name_);
  }

  const char* name_;
  [[maybe_unused]] const char* version_;
  std::atomic<Function*> function_{nullptr};
};

/// Takes the place of a `NextFunction` where the linker has found the definition.
template <auto function>
struct LinkedFunction {
  static auto get() { return function; }
};

}  // namespace unspool::api
