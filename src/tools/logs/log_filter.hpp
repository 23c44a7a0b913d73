#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/writer.hpp"
#include "symbolize/symbolizer.hpp"
#include "tools/logs/frame_locator.hpp"
#include "tools/logs/log_files.hpp"
#include "tools/logs/log_frames.hpp"
#include "tools/problems.hpp"

namespace unspool::tools {

/// Adds " => FUNCTION at FILE:LINE" after each frame of a log, and changes nothing else.
class LogFilter {
 public:
  /// A module that is not where the log says is looked for by its name in `folders`. `program`
  /// names the frames that are not a library's, and may be null.
  LogFilter(symbolize::Symbolizer& symbolizer, std::string sysroot,
            std::vector<std::string> folders, symbolize::Binary* program, Warn warn)
      : symbolizer_(symbolizer),
        files_(symbolizer, std::move(sysroot), std::move(folders), program, warn),
        program_(program),
        warn_(std::move(warn)) {}
  LogFilter(const LogFilter&) = delete;
  LogFilter& operator=(const LogFilter&) = delete;

  /// From now on, long names are shortened as in a report.
  void abridge_names() { abridges_names_ = true; }

  /// `line` includes its ending, if it has one. `following` is the text that has come after it so
  /// far, which may tell where its frames are.
  void filter(std::string_view line, Writer& out, std::string_view following = {});

  /// Ends a log: says so if it had frames and none has a name.
  void finish(const std::string& log_name);

 private:
  using Symbols = std::unordered_multimap<std::string_view, FileAddress>;

  /// What is known of the log so far.
  struct Progress {
    size_t frame_count = 0;
    bool has_named = false;
    /// Of bare addresses that nothing names. They may be other text, unless the log has real frames
    /// or has them in a row.
    size_t bare_count = 0;
    size_t bare_run = 0;
    bool has_bare_run = false;
    bool has_bare_program_address = false;
    /// Whether the last frame of `program_` follows no call, though no trampoline came before it.
    bool has_stray_frame = false;
    bool follows_trampoline = false;
    std::string first_problem;
  };

  void annotate(const LogFrame& frame, bool follows_trampoline, Writer& out);
  void annotate(const Finding& finding, Writer& out);
  void print_call(const symbolize::Call& call, const std::string& path, bool& is_first,
                  Writer& out);
  symbolize::Binary* binary_of(const LogFrame& frame, std::string& path);
  bool fits_better(const LogFrame& frame, symbolize::Binary& binary);
  void explain_missing(const LogFrame& frame, const std::string& path);
  elf::BuildId build_id_of(const LogFrame& frame, const std::string& path);
  std::optional<FileAddress> locate(const LogFrame& frame, symbolize::Binary& binary);
  void note_problem(const std::string& message);

  symbolize::Symbolizer& symbolizer_;
  LogFiles files_;
  LoggedNames names_;
  FrameLocator locator_{files_, names_};
  symbolize::Binary* program_;
  Warn warn_;
  bool abridges_names_ = false;
  Progress progress_;
  /// The latest for each path: our reports give it only at a module's first frame.
  std::map<std::string, elf::BuildId, std::less<>> build_ids_;
  std::map<const symbolize::Binary*, Symbols> symbols_;
  std::vector<std::string> warnings_;
};

}  // namespace unspool::tools
