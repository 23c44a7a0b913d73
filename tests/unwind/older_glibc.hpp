#pragma once

#include <gtest/gtest.h>

#include "support/workspace.hpp"

namespace unspool::testing {

/// Copies our libraries into the workspace, with another name for their weak import of
/// `_dl_find_object`. Programs that load the copies see a C library like glibc before 2.35.
inline void copy_libraries_without_dl_find_object(const Workspace& workspace) {
  const std::string name = "_dl_find_object";
  for (const std::filesystem::path library :
       {"lib/libunspool.so.0", "lib/unspool/libexecinfo.so.1", "lib/unspool/libunwind.so.8"}) {
    std::string bytes = read_file(staged_path(library));
    const size_t import = bytes.find(name + '\0');
    ASSERT_NE(import, std::string::npos) << library;
    write_file(workspace.path(library.filename()),
               bytes.replace(import, name.size(), "_no_find_object"));
  }
}

}  // namespace unspool::testing
