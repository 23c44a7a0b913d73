#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/writer.hpp"
#include "cli/log_frames.hpp"
#include "symbolize/symbolizer.hpp"

namespace unspool::cli {

/// Adds " => FUNCTION at FILE:LINE" after each frame of a log, and changes nothing else.
class LogFilter {
 public:
  /// A module that is not where the log says is looked for by its name in `folders`.
  LogFilter(symbolize::Symbolizer& symbolizer, std::string sysroot,
            std::vector<std::string> folders)
      : symbolizer_(symbolizer), sysroot_(std::move(sysroot)), folders_(std::move(folders)) {}

  /// `line` includes its ending, if it has one.
  void filter(std::string_view line, Writer& out);

 private:
  using Symbols = std::unordered_multimap<std::string_view, FileAddress>;

  void annotate(const LogFrame& frame, Writer& out);
  elf::BuildId build_id_of(const LogFrame& frame, const std::string& path);
  symbolize::Binary* open_by_path(std::string_view path);
  std::optional<FileAddress> locate(const LogFrame& frame, symbolize::Binary& binary);
  void warn_once(const std::string& message);

  symbolize::Symbolizer& symbolizer_;
  std::string sysroot_;
  std::vector<std::string> folders_;
  /// The latest for each path: our reports give it only at a module's first frame.
  std::map<std::string, elf::BuildId, std::less<>> build_ids_;
  std::map<std::string, symbolize::Binary*, std::less<>> files_;
  std::map<const symbolize::Binary*, Symbols> symbols_;
  std::vector<std::string> warnings_;
};

}  // namespace unspool::cli
