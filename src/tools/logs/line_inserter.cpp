#include "tools/logs/line_inserter.hpp"

#include "base/text.hpp"

namespace unspool::tools {

void LineInserter::copy(size_t size) {
  // A failure stays with `out_`.
  static_cast<void>(flush());
  const std::string_view part = first_chars(rest_, size);
  out_.text(part);
  rest_.remove_prefix(part.size());
  copied_ += part.size();
  // Most of a log is lines without a frame, which need not be read.
  if (rest_.empty()) return;
  for (const char letter : part) {
    if (letter == '"' && !is_after_backslash_) is_after_opening_quote_ = !is_after_opening_quote_;
    is_after_backslash_ = letter == '\\' && !is_after_backslash_;
  }
}

Status LineInserter::drain(std::string_view chars) {
  const bool is_in_string = is_after_opening_quote_ && last_quote_ >= copied_;
  for (const char letter : chars)
    out_.text(is_in_string && (letter == '"' || letter == '\\') ? "\\" : "").character(letter);
  return {};
}

}  // namespace unspool::tools
