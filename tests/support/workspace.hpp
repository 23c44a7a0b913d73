#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace unspool::testing {

/// A path in the checkout, such as "tests/unwind/programs/chain.c".
std::string source_path(const std::string& relative);

/// A path in the build's copy of the installed layout, such as "bin/unspool".
std::string staged_path(const std::string& relative);

std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, const std::string& contents);

/// The flags that compile and link a program against the built libunspool.so.
std::vector<std::string> unspool_flags();

/// A temporary folder, removed on destruction.
class Workspace {
 public:
  Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  const std::filesystem::path& root() const { return root_; }
  std::string path(const std::string& name) const { return root_ / name; }

  /// Runs `command`, then `libraries`, then "-o name" as one command line in this folder, and
  /// returns the output's path. Throws on failure, which fails the test.
  std::string build(const std::string& name, std::vector<std::string> command,
                    const std::vector<std::string>& libraries = {}) const;

 private:
  std::filesystem::path root_;
};

}  // namespace unspool::testing
