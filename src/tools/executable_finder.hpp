#pragma once

#include <string>

#include "process/module_set.hpp"
#include "tools/debug_files.hpp"

namespace unspool::tools {

/// Finds a core's programs and libraries among the debug files. For one thread at a time.
class ExecutableFinder final : public process::FileFinder {
 public:
  explicit ExecutableFinder(DebugFiles& files) : files_(files) {}

  std::string_view find(const elf::BuildId& build_id) override {
    return path_ = files_.find_executable(build_id);
  }

 private:
  DebugFiles& files_;
  std::string path_;
};

}  // namespace unspool::tools
