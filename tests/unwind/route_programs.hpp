#pragma once

#include <gtest/gtest.h>

#include "support/process.hpp"
#include "support/toolchain.hpp"
#include "support/workspace.hpp"
#include "unwind/older_glibc.hpp"

namespace unspool::testing {

/// The sources that every program with a `struct route` needs; see programs/route.h.
inline Words route_sources() {
  const std::string folder = source_path("tests/unwind/programs/");
  return {folder + "route.c", folder + "apis.c", folder + "links.c", folder + "system_calls.c"};
}

/// Builds programs that walk with libunspool, libexecinfo and libunwind, and plugins for them.
class RoutePrograms : public ::testing::Test {
 protected:
  std::string build(const Words& sources, const Words& flags = {}) {
    Words command = compiler_ + Words{"-O2", "-pthread", "-I" + source_path("include"),
                                      "-I" + source_path("include/unspool/compat")};
    for (const std::string& source : sources) command.push_back(program(source));
    for (const std::string& folder : library_folders_)
      command = command + Words{"-L" + folder, "-Wl,-rpath," + folder};
    // libunwind has a `backtrace` too, and lazy binding would need much of a small stack.
    return workspace_.build(new_name(), command + route_sources() + flags,
                            {"-Wl,-z,now", "-lunspool", "-lexecinfo", "-lunwind"});
  }

  void use_compiler(const Words& compiler) { compiler_ = compiler; }

  /// A library with the functions of programs/links.h.
  std::string build_plugin(const Words& flags) {
    return workspace_.build(
        new_name(), target_gcc() + Words{"-O2", "-shared", "-fPIC", program("links.c")} + flags);
  }

  /// Programs that are built from now on see a C library like glibc before 2.35.
  void hide_dl_find_object() {
    copy_libraries_without_dl_find_object(workspace_);
    library_folders_.insert(library_folders_.begin(), workspace_.root());
  }

  static void passes(const Words& command) {
    const Outcome outcome = run(on_target(command));
    EXPECT_EQ(outcome.status, 0) << ::testing::PrintToString(command) << ": " << outcome;
  }

  const Words build_id{"-Wl,--build-id"};
  const Words no_build_id{"-Wl,--build-id=none"};
  const Words no_tables{"-fno-asynchronous-unwind-tables", "-fno-unwind-tables"};

 private:
  static std::string program(const std::string& name) {
    return source_path("tests/unwind/programs/" + name);
  }

  std::string new_name() { return "built" + std::to_string(++built_); }

  Workspace workspace_;
  Words compiler_ = target_gcc();
  Words library_folders_{staged_path("lib"), staged_path("lib/unspool")};
  int built_ = 0;
};

}  // namespace unspool::testing
