#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "symbolize/symbolizer.hpp"

namespace unspool::cli {

/// The values of --debug-dir and --sysroot.
struct DebugFileFlags {
  std::vector<std::string> debug_folders;
  std::string sysroot;

  /// Adds both options to a command. This object must live as long as the command.
  void add_to(Command& command);
};

/// A symbolizer that also finds files by build ID under any name anywhere in the debug folders,
/// then on the servers in DEBUGINFOD_URLS, and warns once of each file that it refuses.
/// Thread-safe.
class DebugFiles {
 public:
  /// Throws `Failure` if a folder does not exist.
  explicit DebugFiles(const DebugFileFlags& flags, bool demangle = true);
  ~DebugFiles();

  symbolize::Symbolizer& symbolizer() { return *symbolizer_; }

  /// Has a file found by its build ID as if it were in a debug folder. Call it before any look-up.
  void offer(const std::string& path);

  /// The path of the program or library itself, for its unwind tables; empty if not found.
  std::string find_executable(const elf::BuildId& build_id);

 private:
  class Finder;

  std::unique_ptr<Finder> finder_;
  std::unique_ptr<symbolize::Symbolizer> symbolizer_;
};

}  // namespace unspool::cli
