#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "elf/build_id.hpp"

namespace unspool::tools {

/// A frame as some tool has written it into a line of a log.
struct LogFrame {
  /// What precedes the offset, and so ends with the module's path. Only the files at hand can
  /// tell where a path with spaces starts. In glibc's forms a process title may take its place.
  std::string_view before;
  /// If not empty, `offset` counts from this symbol; otherwise it is an address in the file.
  std::string_view symbol;
  uint64_t offset = 0;
  /// The address in the process, if the frame gives it beside a symbol or an offset.
  std::optional<uint64_t> address;
  /// False if the frame's form rules that out. glibc's do not tell.
  bool is_return_address = true;
  /// Whether it is only an address in brackets, which other text may hold as well.
  bool is_bare = false;
  /// Whether it is bare and other words follow, so that only a path can show it to be a frame.
  bool is_in_text = false;
  elf::BuildId build_id;
  /// The position in the line just after the frame.
  size_t end = 0;
};

/// Finds frames in these forms, in order, in time that grows with the length of the line:
///   PATH(SYMBOL+0x1f) [0x7f00]   PATH(+0x1f)[0x7f00]   PATH() [0x401f]   PATH[0x401f]   (glibc)
///   (PATH+0x1f) (BuildId: 12ab)                                                    (sanitizers)
///   #1  0x7f00 in ?? (PATH+0x1f) [interrupted here; build ID 12ab]                    (unspool)
std::vector<LogFrame> find_log_frames(std::string_view line);

/// The ways in which `LogFrame::before` may end with a path, the likeliest first.
std::vector<std::string_view> possible_paths(std::string_view before);

}  // namespace unspool::tools
