#include "targets.hpp"

#include <nlohmann/json.hpp>
#include <stdexcept>
#include <thread>

namespace unspool::testing {

std::string SeenThread::functions() const {
  std::string text;
  for (const SeenFrame& frame : frames) text += frame.function + " ";
  return text;
}

Outcome unspool(const Words& arguments) {
  return run(Words{staged_path("bin/unspool")} + arguments);
}

Threads parse_threads(const std::string& json) {
  Threads threads;
  const nlohmann::json report = nlohmann::json::parse(json);
  for (const nlohmann::json& thread : report.at("threads")) {
    SeenThread& seen = threads[thread.at("id")];
    seen = {thread.value("name", ""), thread.at("stop"), thread.value("problem", "")};
    for (const nlohmann::json& entry : thread.at("frames")) {
      for (const nlohmann::json& call : entry.value("calls", nlohmann::json::array())) {
        seen.frames.push_back({std::stoull(entry.at("address").get<std::string>(), nullptr, 16),
                               call.value("file", ""), call.value("line", 0),
                               call.value("function", ""), entry.value("module", ""),
                               std::stoull(entry.value("offset", "0"), nullptr, 16)});
      }
    }
  }
  return threads;
}

Threads threads_of(const Words& arguments) {
  return parse_threads(output_of(Words{staged_path("bin/unspool")} + arguments + Words{"--json"}));
}

const SeenThread& thread_named(const Threads& threads, const std::string& name) {
  for (const auto& [id, thread] : threads) {
    if (thread.name == name) return thread;
  }
  throw std::runtime_error("no thread is named " + name);
}

std::string build_program(const Workspace& workspace, const std::string& source, const Words& flags,
                          const std::string& name) {
  return workspace.build(name, Words{source.ends_with(".c") ? "gcc" : "g++", "-g", "-O2",
                                     "-pthread", source_path("tests/inspect/programs/" + source)} +
                                   flags);
}

const std::string& threads_program() {
  static const Workspace workspace;
  static const std::string path = build_program(workspace, "threads.cpp", {}, "threads");
  return path;
}

const std::string& cases_program() {
  static const Workspace workspace;
  static const std::string path = build_program(workspace, "cases.c", {}, "cases");
  return path;
}

std::unique_ptr<Child> start(const Words& command, const RunOptions& options) {
  auto child = std::make_unique<Child>(command, options);
  if (!child->wait_for_output("ready")) throw std::runtime_error("not ready: " + child->err());
  return child;
}

std::string pid_of(const Child& child) { return std::to_string(child.pid()); }

std::string status_of(int process, const std::string& name) {
  for (const std::string& line :
       lines_of(read_file("/proc/" + std::to_string(process) + "/status"))) {
    if (line.starts_with(name + ":\t")) return line.substr(name.size() + 2);
  }
  return "";
}

bool eventually(const std::function<bool()>& condition) {
  for (int tries = 0; tries < 6000; ++tries) {
    if (condition()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return false;
}

std::string kernel_core(const Workspace& workspace, const Words& command) {
  static int count = 0;
  const std::filesystem::path folder = workspace.path("dump" + std::to_string(++count));
  create_directory(folder);
  const Outcome outcome =
      run(Words{"sh", "-c", R"(ulimit -c unlimited && exec "$@")", "sh"} + command,
          {.directory = folder});
  // qemu writes NAME.core for its guest, and may leave a core of its own too.
  std::string found;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (!found.ends_with(".core")) found = entry.path();
  }
  if (!found.empty()) return found;
  throw std::runtime_error("no core; kernel.core_pattern must be a plain file name. " +
                           outcome.err);
}

std::string gcore(const Workspace& workspace, const Child& child) {
  output_of({"gcore", "-o", workspace.path("gcore"), pid_of(child)}, {{"DEBUGINFOD_URLS="}});
  return workspace.path("gcore." + pid_of(child));
}

std::string compress(const std::string& path) {
  output_of({"zstd", "-qf", path});
  return path + ".zst";
}

}  // namespace unspool::testing
