#pragma once

#include <dlfcn.h>

#include <atomic>

namespace unspool {

/// glibc's `dlvsym`, which musl lacks.
[[gnu::weak, gnu::visibility("default")]] void* find_version(void*, const char*,
                                                             const char*) asm("dlvsym");

/// The definition that one of ours overrides; null if there is none. Thread-safe, and signal-safe
/// after the first call.
template <class Function>
class NextFunction {
 public:
  /// The versions are for a function of which glibc has two on x86-64. Before 2.36 it would give
  /// the old one.
  explicit constexpr NextFunction(const char* name, const char* old_version = nullptr,
                                  const char* new_version = nullptr)
      : name_(name), old_version_(old_version), new_version_(new_version) {}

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
    void* function = dlsym(RTLD_NEXT, name_);
#if defined(__x86_64__)
    if (old_version_ != nullptr && &find_version != nullptr &&
        function == find_version(RTLD_NEXT, name_, old_version_)) {
      if (void* newer = find_version(RTLD_NEXT, name_, new_version_)) return newer;
    }
#endif
    return function;
  }

  const char* name_;
  [[maybe_unused]] const char* old_version_;
  [[maybe_unused]] const char* new_version_;
  std::atomic<Function*> function_{nullptr};
};

/// Takes the place of a `NextFunction` where the linker has found the definition.
template <auto function>
struct LinkedFunction {
  static auto get() { return function; }
};

}  // namespace unspool
