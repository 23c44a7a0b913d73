#include "tools/logs/log_files.hpp"

#include <algorithm>
#include <filesystem>

#include "base/text.hpp"
#include "symbolize/binary.hpp"
#include "tools/debug_files.hpp"
#include "tools/formatted.hpp"
#include "tools/logs/log_code.hpp"
#include "tools/logs/log_layout.hpp"
#include "tools/logs/log_messages.hpp"

namespace unspool::tools {
namespace {

using symbolize::Binary;

bool is_file(const std::string& path) {
  std::error_code ignored;
  return path.find('\0') == std::string::npos && std::filesystem::is_regular_file(path, ignored);
}

/// Also with an ending, such as ".debug", "_unstripped" or "-1.2".
bool is_called(const Binary& binary, std::string_view name) {
  const auto matches = [&](std::string_view path) {
    std::string_view rest = base_name(path);
    return remove_prefix(rest, name) && (rest.empty() || rest.find_first_of(".-_") == 0);
  };
  return matches(binary.file().path) || matches(binary.file().real_path);
}

bool is_debug_file_of(const Binary& candidate, Binary& binary) {
  const Result<symbolize::ElfFile*> separate = binary.separate_debug_file();
  return separate && (*separate)->real_path == candidate.file().real_path;
}

bool are_one_build(Binary& first, Binary& second) {
  if (!first.file().build_id.empty()) return first.file().build_id == second.file().build_id;
  return first.file().real_path == second.file().real_path || is_debug_file_of(first, second) ||
         is_debug_file_of(second, first);
}

/// Returns whether its build is among them. A file with code shows more, and leads to the other.
bool merge(Binary& binary, LogFiles::Binaries& builds) {
  for (Binary*& known : builds) {
    if (!are_one_build(*known, binary)) continue;
    if (!has_code(*known)) known = &binary;
    return true;
  }
  return false;
}

}  // namespace

bool has_library_name(std::string_view path) {
  const std::string_view name = base_name(path);
  return name.ends_with(".so") || contains(name, ".so.");
}

std::string other_build(std::string_view path) {
  return formatted(
      "{} is not the build that the log is from, to judge by a mapping's size, a name or the code "
      "at an address",
      path);
}

Binary* LogFiles::open_by_path(std::string_view path) {
  std::vector<std::string> places = {in_sysroot(path)};
  for (const std::string& folder : folders_) {
    places.push_back(formatted("{}/{}", folder, base_name(path)));
    places.push_back(places.back() + ".debug");
  }
  for (const std::string& place : places) {
    if (Binary* binary = open(place)) return binary;
  }
  return nullptr;
}

LogFiles::Binaries LogFiles::builds_of(std::string_view module) {
  // What is at the path of a deleted file is a newer build.
  if (remove_suffix(module, " (deleted)")) module = base_name(module);
  const std::string_view name = base_name(module);
  if (name.empty()) return {};
  if (program_ != nullptr && is_called(*program_, name)) return {program_};
  Binaries builds = open_in_folders(name);
  Binary* outside = open_outside_folders(module);
  if (outside != nullptr && !merge(*outside, builds) && builds.empty()) builds = {outside};
  return builds;
}

Binary* LogFiles::open_by_build_id(const std::string& module, const elf::BuildId& build_id) {
  for (Binary* binary : builds_of(module)) {
    if (binary->file().build_id == build_id && has_code(*binary)) return binary;
  }
  const std::pair key(module, std::string(as_text(build_id.bytes())));
  if (const auto known = by_build_id_.find(key); known != by_build_id_.end()) return known->second;
  if (by_build_id_.size() == most_modules) return nullptr;
  Binary* binary = symbolizer_.binary_of({.path = module, .build_id = build_id}).value_or(nullptr);
  const bool is_found = binary != nullptr && (image_with_headers(*binary).segment_count() != 0 ||
                                              start_of_indexed_code(*binary));
  return by_build_id_[key] = is_found ? binary : nullptr;
}

Binary* LogFiles::open(const std::string& path) {
  if (const auto known = by_path_.find(path); known != by_path_.end()) return known->second;
  if (by_path_.size() == most_modules || !is_file(path)) return nullptr;
  return by_path_[path] = symbolizer_.open(path.c_str()).value_or(nullptr);
}

std::string LogFiles::in_sysroot(std::string_view path) const {
  return (path.starts_with('/') ? sysroot_ : "") + std::string(path);
}

LogFiles::Binaries LogFiles::open_in_folders(std::string_view name) {
  if (!paths_by_name_) {
    paths_by_name_.emplace();
    for (const std::string& folder : folders_) {
      for_each_file_under(folder, warn_, [&](const std::string& path) {
        std::string_view key = base_name(path);
        remove_suffix(key, ".debug");
        paths_by_name_->emplace(key, path);
      });
    }
  }
  Binaries builds;
  for (auto [file, end] = paths_by_name_->equal_range(name); file != end; ++file) {
    Binary* binary = open(file->second);
    if (binary != nullptr && !merge(*binary, builds)) builds.push_back(binary);
  }
  return builds;
}

/// This machine's library of some name is seldom the log's, and an update may keep its size. So a
/// name by itself is looked for only in a system that the user has pointed to.
Binary* LogFiles::open_outside_folders(std::string_view module) {
  if (contains(module, "/")) return open(in_sysroot(module));
  if (sysroot_.empty() || !has_library_name(module)) return nullptr;
  for (const char* folder : {"lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu", "lib64", "lib"}) {
    for (const char* top : {"/usr", ""}) {
      if (Binary* binary = open(formatted("{}{}/{}/{}", sysroot_, top, folder, module)))
        return binary;
    }
  }
  return nullptr;
}

}  // namespace unspool::tools
