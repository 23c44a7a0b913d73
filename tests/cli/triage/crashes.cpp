#include "cli/triage/crashes.hpp"

#include <map>

namespace unspool::testing {

namespace fs = std::filesystem;

std::string bugs_program(const Words& compiler) {
  static const Workspace workspace;
  static std::map<Words, std::string> built;
  std::string& path = built[compiler];
  if (path.empty()) {
    const std::string folder = std::to_string(built.size());
    fs::create_directory(workspace.path(folder));
    const std::string source = source_path("tests/cli/triage/programs/bugs.cpp");
    path = workspace.build(folder + "/shop",
                           Words{compiler[0], "-std=c++20", "-pthread", "-Wl,--build-id", source},
                           Words(compiler.begin() + 1, compiler.end()));
  }
  return path;
}

Words texts_of(const json& items, const char* name) {
  Words texts;
  for (const json& item : items) texts.push_back(item.value(name, ""));
  return texts;
}

std::string Triage::keep_file_of(const Words& command, const Words& environment) {
  const Workspace scratch;
  const Outcome outcome = run(command, {.environment = environment, .directory = scratch.root()});
  const fs::directory_iterator left(scratch.root());
  if (left == end(left))
    throw std::runtime_error("no file was left by " + ::testing::PrintToString(outcome));
  std::string path = folder_ + "/" + std::to_string(++count_);
  fs::rename(left->path(), path);
  return path;
}

std::string Triage::crash(const Words& command, const Words& environment) {
  return keep_file_of(Words{"prlimit", "--core=0", "--stack=1000000", staged_path("bin/unspool"),
                            "run", "--report-dir", ".", "--"} +
                          command,
                      environment);
}

std::string Triage::dump_core(const Words& command) {
  return keep_file_of(Words{"prlimit", "--core=unlimited", "--stack=1000000"} + command, {});
}

Outcome Triage::triage(const Words& arguments) {
  return run(Words{staged_path("bin/unspool"), "triage"} + arguments);
}

json Triage::findings(const Words& arguments) {
  return json::parse(output_of(Words{staged_path("bin/unspool"), "triage", "--json"} + arguments));
}

}  // namespace unspool::testing
