// Annotations, for C++. annotations.h gives their limits, and the thread and signal safety.
#ifndef UNSPOOL_ANNOTATIONS_HPP
#define UNSPOOL_ANNOTATIONS_HPP

#include <unspool/annotations.h>

#include <string_view>
#include <system_error>

namespace unspool {

/// Sets an annotation of the process.
inline std::error_code annotate(const char* key, std::string_view value) noexcept {
  return {unspool_annotate(UNSPOOL_SCOPE_PROCESS, key, value.data(), value.size()),
          std::generic_category()};
}

/// Sets an annotation of the calling thread.
inline std::error_code annotate_thread(const char* key, std::string_view value) noexcept {
  return {unspool_annotate(UNSPOOL_SCOPE_THREAD, key, value.data(), value.size()),
          std::generic_category()};
}

/// These remove one, or all if `key` is null.
inline void clear_annotation(const char* key) noexcept {
  unspool_clear_annotation(UNSPOOL_SCOPE_PROCESS, key);
}
inline void clear_thread_annotation(const char* key) noexcept {
  unspool_clear_annotation(UNSPOOL_SCOPE_THREAD, key);
}

}  // namespace unspool

#endif
