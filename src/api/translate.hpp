#pragma once

#include <unspool/symbolizer.h>

#include <cerrno>

#include "base/arena.hpp"
#include "base/system.hpp"
#include "resolve/resolver.hpp"

// Translations that several files of the API share. Thread-safe and signal-safe.

namespace unspool::api {

inline unspool_frame to_public(const symbolize::Call& call, uint64_t address, uint64_t offset,
                               const char* module) {
  return {address,
          offset,
          module,
          call.function.data(),
          call.linkage_name.data(),
          call.file.data(),
          call.problem.data(),
          call.line,
          call.column,
          call.inlined ? 1 : 0,
          0};
}

inline unsigned marks_of(const resolve::ShownCall& shown) {
  using enum resolve::ShownCall::Kind;
  unsigned marks = 0;
  if (shown.kind == tail_call) marks |= UNSPOOL_FRAME_TAIL_CALL;
  if (shown.kind == interpreted) marks |= UNSPOOL_FRAME_INTERPRETED;
  if (const resolve::Additions* additions = shown.additions()) {
    if (additions->sharer_count != 0) marks |= UNSPOOL_FRAME_SHARED_CODE;
    if (additions->may_lack_tail_calls) marks |= UNSPOOL_FRAME_BEFORE_GAP;
  }
  return marks;
}

inline unspool_frame to_public(const resolve::ShownCall& shown) {
  const process::Module* module = shown.frame.module;
  unspool_frame frame = to_public(shown.call, shown.frame.address(), shown.frame.offset(),
                                  module != nullptr ? module->path.data() : "");
  frame.marks = marks_of(shown);
  return frame;
}

/// Gives each of the frame's calls to a user's callback, until that returns other than 0.
inline int hand_over(const resolve::ResolvedFrame& frame, unspool_frame_callback callback,
                     void* context) {
  int result = 0;
  for_each_call(frame, [&](const resolve::ShownCall& shown) {
    if (result != 0) return;
    const unspool_frame given = to_public(shown);
    result = callback(&given, context);
  });
  return result;
}

/// Empty if `start` is null.
inline Bytes bytes_at(const void* start, size_t size) {
  return {static_cast<const uint8_t*>(start), start != nullptr ? size : 0};
}

/// 0, or the errno value of a failure, which is `fallback` if it has none. `error` may be null.
inline int explain(const Status& status, int fallback, const char** error) {
  if (status) return 0;
  if (error != nullptr) *error = status.error().message;
  return status.error().code != 0 ? status.error().code : fallback;
}

inline Result<std::span<std::string_view>> copy_folders(const char* const* paths, size_t count,
                                                        Arena& arena) {
  if (paths == nullptr && count != 0) return sys::error_from(-EINVAL);
  UNSPOOL_TRY(folders, arena.array<std::string_view>(count));
  for (size_t index = 0; index < count; ++index) {
    UNSPOOL_TRY(folder, arena.copy(std::string_view(paths[index])));
    folders[index] = folder;
  }
  return folders;
}

}  // namespace unspool::api
