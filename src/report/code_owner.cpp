#include "report/code_owner.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace unspool::report {
namespace {

using Texts = std::span<const std::string_view>;

constexpr std::string_view standard_modules[] = {"libstdc++.so", "libc++.so", "libc++abi.so"};
/// What was compiled into those, and may be linked statically.
constexpr std::string_view standard_sources[] = {"/libstdc++-v3/", "/libcxx/src/",
                                                 "/libcxxabi/src/"};
constexpr std::string_view c_library_modules[] = {"libc.so",       "libc-2.",   "libpthread.so",
                                                  "libpthread-2.", "libc.musl", "ld-musl"};
constexpr std::string_view other_system_modules[] = {"libm.so",     "libm-2.",    "ld-linux",
                                                     "ld-2.",       "libgcc_s.",  "libunspool.so",
                                                     "libunspool-", "linux-vdso", "[vdso]"};
constexpr std::string_view system_folders[] = {"/usr/include/", "/usr/local/include/",
                                               "/usr/lib/gcc", "/usr/lib/llvm", "/usr/lib/clang/"};

bool starts_with_any(std::string_view text, Texts starts) {
  return std::ranges::any_of(starts, [&](std::string_view one) { return text.starts_with(one); });
}

bool contains_any(std::string_view text, Texts parts) {
  return std::ranges::any_of(parts, [&](std::string_view one) { return contains(text, one); });
}

/// As in "include/c++/12/mutex", "include/x86_64-linux-gnu/c++/12/bits" or "include/c++/v1/mutex".
bool is_standard_header(std::string_view file) {
  const size_t folder = file.rfind("/c++/");
  if (folder == file.npos || file.find("/include/") >= folder) return false;
  std::string_view rest = drop_chars(file, folder + 5);
  const std::string_view version = take_until(rest, '/');
  // A project may have such a folder too, and then files with suffixes right in it.
  const bool looks_standard = contains(rest, "/") || !contains(rest, ".");
  return version == "v1" || (version.find_first_of("0123456789") == 0 && looks_standard);
}

}  // namespace

bool is_c_library(std::string_view path) {
  return starts_with_any(base_name(path), c_library_modules);
}

bool is_system_library(std::string_view path) {
  return is_c_library(path) || starts_with_any(base_name(path), other_system_modules) ||
         starts_with_any(base_name(path), standard_modules);
}

CodeOwner owner_of(const resolve::ShownCall& shown) {
  if (shown.kind == resolve::ShownCall::Kind::interpreted) return CodeOwner::program;
  const std::string_view file = shown.call.file;
  const std::string_view module =
      shown.frame.module != nullptr ? base_name(shown.frame.module->path) : "";
  if (is_c_library(module) || starts_with_any(module, other_system_modules))
    return CodeOwner::system_library;
  if (starts_with_any(module, standard_modules) || is_standard_header(file) ||
      contains_any(file, standard_sources) || file.starts_with("/rustc/")) {
    return CodeOwner::standard_library;
  }
  return starts_with_any(file, system_folders) || contains(file, "sysroot/usr/include/")
             ? CodeOwner::system_header
             : CodeOwner::program;
}

}  // namespace unspool::report
