#pragma once

#include <string_view>

#include "base/writer.hpp"

namespace unspool::tools {

/// Adds text to a line of a log. Where that is inside a quoted string, as in a JSON record, quotes
/// and backslashes are escaped, so that the record stays whole. For one thread at a time.
class LineInserter final : public Writer {
 public:
  LineInserter(std::string_view line, Writer& out)
      : Writer(storage_), rest_(line), out_(out), last_quote_(line.rfind('"')) {}
  /// Passes on the rest of the line.
  ~LineInserter() { copy(rest_.size()); }

  /// What has not been passed on yet.
  std::string_view rest() const { return rest_; }
  /// Passes on so many bytes of the line. What is written next comes after them.
  void copy(size_t size);

 private:
  Status drain(std::string_view chars) override;

  char storage_[256];
  std::string_view rest_;
  Writer& out_;
  size_t last_quote_;
  size_t copied_ = 0;
  bool is_after_opening_quote_ = false;
  bool is_after_backslash_ = false;
};

}  // namespace unspool::tools
