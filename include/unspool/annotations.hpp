// Annotations, for C++. annotations.h gives their limits, and the thread and signal safety.
#ifndef UNSPOOL_ANNOTATIONS_HPP
#define UNSPOOL_ANNOTATIONS_HPP

#include <unspool/annotations.h>

#include <string_view>
#include <system_error>

namespace unspool {
namespace detail {

inline std::error_code annotate(unspool_scope scope, std::string_view key,
                                std::string_view value) noexcept {
  // An empty view may be null, which would remove the annotation.
  const int error = unspool_annotate_sized(scope, key.data(), key.size(),
                                           value.empty() ? "" : value.data(), value.size());
  return {error, std::generic_category()};
}

}  // namespace detail

/// These are for the annotations of the process.
inline std::error_code annotate(std::string_view key, std::string_view value) noexcept {
  return detail::annotate(UNSPOOL_SCOPE_PROCESS, key, value);
}
inline void clear_annotation(std::string_view key) noexcept {
  unspool_annotate_sized(UNSPOOL_SCOPE_PROCESS, key.data(), key.size(), nullptr, 0);
}
inline void clear_annotations() noexcept { unspool_clear_annotations(UNSPOOL_SCOPE_PROCESS); }

/// These are for those of the calling thread.
inline std::error_code annotate_thread(std::string_view key, std::string_view value) noexcept {
  return detail::annotate(UNSPOOL_SCOPE_THREAD, key, value);
}
inline void clear_thread_annotation(std::string_view key) noexcept {
  unspool_annotate_sized(UNSPOOL_SCOPE_THREAD, key.data(), key.size(), nullptr, 0);
}
inline void clear_thread_annotations() noexcept { unspool_clear_annotations(UNSPOOL_SCOPE_THREAD); }

}  // namespace unspool

#endif
