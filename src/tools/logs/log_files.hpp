#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "symbolize/symbolizer.hpp"
#include "tools/problems.hpp"

namespace unspool::tools {

/// Bounds what a log that never ends can make us keep.
inline constexpr size_t most_modules = 16384;

bool has_library_name(std::string_view path);

/// Says that a file does not fit a log.
std::string other_build(std::string_view path);

/// Finds the files of the modules that a log names.
class LogFiles {
 public:
  using Binaries = std::vector<symbolize::Binary*>;

  LogFiles(symbolize::Symbolizer& symbolizer, std::string sysroot, std::vector<std::string> folders,
           symbolize::Binary* program, Warn warn)
      : symbolizer_(symbolizer),
        sysroot_(std::move(sysroot)),
        folders_(std::move(folders)),
        program_(program),
        warn_(std::move(warn)) {}

  /// May be null.
  symbolize::Binary* program() const { return program_; }

  /// The file at the path, or else of that name at the top of a folder; null if there is none.
  symbolize::Binary* open_by_path(std::string_view path);

  /// One file for each build that a module may be, from the first of these that has any: the
  /// program, the folders at any depth, the module's path, and the sysroot's libraries.
  Binaries builds_of(std::string_view module);

  /// Null if none of the binary, its debug file and its index is found.
  symbolize::Binary* open_by_build_id(const std::string& module, const elf::BuildId& build_id);

 private:
  symbolize::Binary* open(const std::string& path);
  std::string in_sysroot(std::string_view path) const;
  Binaries open_in_folders(std::string_view name);
  symbolize::Binary* open_outside_folders(std::string_view module);

  symbolize::Symbolizer& symbolizer_;
  std::string sysroot_;
  std::vector<std::string> folders_;
  symbolize::Binary* program_;
  Warn warn_;
  std::map<std::string, symbolize::Binary*> by_path_;
  std::map<std::pair<std::string, std::string>, symbolize::Binary*> by_build_id_;
  /// Every file in the folders, by its name without ".debug".
  std::optional<std::multimap<std::string, std::string, std::less<>>> paths_by_name_;
};

}  // namespace unspool::tools
