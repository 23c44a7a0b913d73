#pragma once

#include <unspool/symbolizer.h>

#include <cerrno>

#include "base/arena.hpp"
#include "base/system.hpp"
#include "symbolize/call.hpp"

// What the functions that name frames share. Thread-safe and signal-safe.

namespace unspool::api {

inline unspool_frame to_public(const symbolize::Call& frame, uint64_t address, uint64_t offset,
                               const char* module) {
  return {address,
          offset,
          module,
          frame.function.data(),
          frame.linkage_name.data(),
          frame.file.data(),
          frame.problem.data(),
          frame.line,
          frame.column,
          frame.inlined ? 1 : 0};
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
