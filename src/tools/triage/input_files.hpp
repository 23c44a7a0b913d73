#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace unspool::tools::triage {

/// A file to read, or with a `problem`, to skip.
struct InputFile {
  std::string path;
  std::string problem;
  timespec modified{};
};

/// Gives each file at or under some paths once, however many names lead to it. It remembers only
/// folders, links and the paths given, so a folder may hold any number of files. For one thread at
/// a time.
class InputFiles {
 public:
  explicit InputFiles(const std::vector<std::string>& paths) : named_(paths.begin(), paths.end()) {}

  std::optional<InputFile> next();

 private:
  using Identity = std::pair<dev_t, ino_t>;

  // Each of these does one step, which may or may not give a file.
  std::optional<InputFile> read_entry();
  std::optional<InputFile> follow(const std::string& path);
  std::optional<InputFile> take_linked(const std::string& path);

  bool was_listed(const std::string& path) const;

  std::string folder_;
  std::filesystem::directory_iterator entries_;
  /// Paths that were given, and the folders and symbolic links that were found. They are taken in
  /// order, so that the same one of a file's names wins every time.
  std::set<std::string> named_;
  /// Files that may have another name. They wait until all folders have been listed.
  std::set<std::string> linked_;
  std::set<Identity> seen_;
};

}  // namespace unspool::tools::triage
