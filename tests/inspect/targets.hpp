#pragma once

#include <functional>
#include <map>
#include <memory>

#include "support/process.hpp"
#include "support/toolchain.hpp"
#include "support/workspace.hpp"

// Programs to inspect, their cores, and what unspool says of them.

namespace unspool::testing {

struct SeenFrame {
  uint64_t address = 0;
  std::string file;
  int line = 0;
  std::string function;
  std::string module;
  uint64_t offset = 0;
};

struct SeenThread {
  std::string name;
  std::string stop;
  std::string problem;
  std::vector<SeenFrame> frames;

  /// The functions, innermost first, each followed by a space.
  std::string functions() const;
};

using Threads = std::map<int, SeenThread>;

Outcome unspool(const Words& arguments);
Threads parse_threads(const std::string& json);
/// Adds --json. Throws if the command fails.
Threads threads_of(const Words& arguments);
const SeenThread& thread_named(const Threads& threads, const std::string& name);

/// Builds a file of tests/inspect/programs.
std::string build_program(const Workspace& workspace, const std::string& source,
                          const Words& flags = {}, const std::string& name = "target");
/// Each is built once.
const std::string& threads_program();
const std::string& cases_program();

/// Waits for the program to print "ready".
std::unique_ptr<Child> start(const Words& command, const RunOptions& options = {});
std::string pid_of(const Child& child);
/// A field of /proc/PID/status.
std::string status_of(int process, const std::string& name);
/// False if that takes more than half a minute.
bool eventually(const std::function<bool()>& condition);

/// Runs a command that crashes, and returns the core that it leaves in a new folder.
std::string kernel_core(const Workspace& workspace, const Words& command);
std::string gcore(const Workspace& workspace, const Child& child);
std::string compress(const std::string& path);

}  // namespace unspool::testing
