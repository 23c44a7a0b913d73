#include "cli/launch.hpp"

#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "tools/forbidden_calls.hpp"
#include "tools/formatted.hpp"

namespace unspool::cli {
namespace {

namespace fs = std::filesystem;

// As shells and env(1) have them.
constexpr int exit_cannot_run = 126;
constexpr int exit_not_found = 127;

void put_first(const char* list_name, const std::string& item) {
  const std::string rest = variable(list_name);
  setenv(list_name, (rest.empty() ? item : item + ':' + rest).c_str(), 1);
}

bool fits_preload_list(const fs::path& path) {
  return path.native().find_first_of(" :$") == std::string::npos;
}

/// LD_PRELOAD has no way to quote a path, so such a folder is reached through a link.
fs::path link_in_cache(const fs::path& folder) {
  fs::path cache = variable("XDG_CACHE_HOME");
  if (cache.empty()) cache = fs::path(variable("HOME")) / ".cache";
  const fs::path link = cache / "unspool" / formatted("lib-{:x}", fs::hash_value(folder));
  std::error_code error;
  if (link.is_absolute() && fits_preload_list(link)) {
    fs::create_directories(link.parent_path(), error);
    fs::create_directory_symlink(folder, link, error);
    if (fs::equivalent(link, folder, error)) return link;
  }
  throw Failure(
      formatted("cannot preload from {}: its path has a space, colon or dollar sign, "
                "and no link to it can be made in {}",
                folder.native(), cache.native()));
}

fs::path find_crash_library() {
  const fs::path folder = fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib";
  const fs::path name = "unspool/libunspool-crash.so";
  if (!fs::exists(folder / name)) throw Failure((folder / name).native() + " is missing");
  return (fits_preload_list(folder) ? folder : link_in_cache(folder)) / name;
}

}  // namespace

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

void export_preloading() {
  put_first("LD_PRELOAD", find_crash_library());
  // AddressSanitizer otherwise refuses to start behind another preloaded library.
  put_first("ASAN_OPTIONS", "verify_asan_link_order=0");
  tools::export_forbidden_calls();
}

int execute(const std::vector<std::string>& command) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  execvp(words.front(), words.data());
  return errno;
}

Failure cannot_run(const std::string& program, int error) {
  return Failure(formatted("cannot run {}: {}", program, std::strerror(error)),
                 error == ENOENT ? exit_not_found : exit_cannot_run);
}

}  // namespace unspool::cli
