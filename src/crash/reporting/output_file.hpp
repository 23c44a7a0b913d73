#pragma once

#include <climits>

#include "base/writer.hpp"

namespace unspool::crash {

/// The file to which a report is appended, and at which processes take turns. Signal-safe; there
/// may be only one at a time.
class OutputFile {
 public:
  OutputFile() = default;
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile() { close(); }

  /// `pattern` is as in `Outputs`.
  Status open(std::string_view pattern, int process_id);
  void close();

  bool is_open() const { return descriptor_ >= 0; }
  int descriptor() const { return descriptor_; }
  std::string_view path() const { return path_.view(); }

  /// False while it is another process's turn.
  bool try_to_take_turn() const;

 private:
  bool is_locked_by_program() const;

  FixedString<PATH_MAX> path_;
  int process_id_ = 0;
  int descriptor_ = -1;
};

}  // namespace unspool::crash
