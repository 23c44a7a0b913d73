#include "tools/triage/input_files.hpp"

#include <cerrno>

#include "base/system.hpp"

namespace unspool::tools::triage {
namespace {

namespace fs = std::filesystem;

InputFile failed(const std::string& path, int error) {
  return {path, sys::error_from(-error).message};
}

InputFile found(const std::string& path, const struct stat& status) {
  return {path, S_ISREG(status.st_mode) ? "" : "not a regular file", status.st_mtim};
}

std::string take_first(std::set<std::string>& paths) {
  return std::move(paths.extract(paths.begin()).value());
}

}  // namespace

std::optional<InputFile> InputFiles::next() {
  std::optional<InputFile> file;
  while (!file) {
    if (entries_ != fs::directory_iterator()) {
      file = read_entry();
    } else if (!named_.empty()) {
      file = follow(take_first(named_));
    } else if (!linked_.empty()) {
      file = take_linked(take_first(linked_));
    } else {
      break;
    }
  }
  return file;
}

std::optional<InputFile> InputFiles::read_entry() {
  const std::string path = entries_->path();
  std::error_code error;
  entries_.increment(error);
  if (error) {
    entries_ = {};
    return failed(folder_, error.value());
  }
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) return failed(path, errno);
  if (S_ISDIR(status.st_mode) || S_ISLNK(status.st_mode)) {
    named_.insert(path);
  } else if (status.st_nlink > 1) {
    linked_.insert(path);
  } else {
    return found(path, status);
  }
  return std::nullopt;
}

std::optional<InputFile> InputFiles::follow(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) {
    linked_.insert(path);
  } else if (const Identity identity{status.st_dev, status.st_ino}; !seen_.contains(identity)) {
    std::error_code error;
    entries_ = fs::directory_iterator(folder_ = path, error);
    if (error) return failed(path, error.value());
    seen_.insert(identity);
  }
  return std::nullopt;
}

std::optional<InputFile> InputFiles::take_linked(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return failed(path, errno);
  if ((status.st_nlink == 1 && was_listed(path)) ||
      !seen_.emplace(status.st_dev, status.st_ino).second) {
    return std::nullopt;
  }
  return found(path, status);
}

bool InputFiles::was_listed(const std::string& path) const {
  std::error_code ignored;
  struct stat folder{};
  return stat(fs::canonical(path, ignored).parent_path().c_str(), &folder) == 0 &&
         seen_.contains({folder.st_dev, folder.st_ino});
}

}  // namespace unspool::tools::triage
