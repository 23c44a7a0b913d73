#include "support/workspace.hpp"

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "support/process.hpp"

namespace unspool::testing {

std::string source_path(const std::string& relative) { return UNSPOOL_SOURCE_DIR "/" + relative; }
std::string staged_path(const std::string& relative) { return UNSPOOL_STAGE_DIR "/" + relative; }

std::string read_file(const std::filesystem::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  std::ostringstream contents;
  contents << file.rdbuf();
  return contents.str();
}

void write_file(const std::filesystem::path& path, const std::string& contents) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << contents << std::flush)) throw std::runtime_error("cannot write " + path.string());
}

std::vector<std::string> unspool_flags() {
  return {"-I" + source_path("include"), "-L" + staged_path("lib"), "-lunspool",
          "-Wl,-rpath," + staged_path("lib")};
}

Workspace::Workspace() {
  std::string pattern = std::filesystem::temp_directory_path() / "unspool-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot create " + pattern);
  root_ = std::filesystem::canonical(pattern);
}

Workspace::~Workspace() {
  std::error_code ignored;
  std::filesystem::remove_all(root_, ignored);
}

std::string Workspace::build(const std::string& name, std::vector<std::string> command,
                             const std::vector<std::string>& libraries) const {
  command.insert(command.end(), libraries.begin(), libraries.end());
  command.insert(command.end(), {"-o", name});
  output_of(command, {.directory = root_});
  return path(name);
}

}  // namespace unspool::testing
