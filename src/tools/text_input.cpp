#include "tools/text_input.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "report/json_names.hpp"
#include "tools/formatted.hpp"

namespace unspool::tools {
namespace {

constexpr size_t none = std::string::npos;
/// A longer line of a log is filtered in pieces.
constexpr size_t longest_line = size_t{1} << 20;

std::string_view without_leading_blanks(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  return text.substr(std::min(text.size(), text.find_first_not_of(" \t\r\n")));
}

/// Whether the text has the member that marks a report.
bool has_marker(std::string_view text) {
  static const std::string marker = formatted("\"{}\"", report::format_name);
  const size_t position = text.find(marker);
  if (position == none) return false;
  text = text.substr(0, position);
  return text.substr(0, text.find_last_not_of(": \t") + 1).ends_with("\"format\"");
}

}  // namespace

TextInput::TextInput(const std::string& name)
    : file_(name == "-" ? dup(STDIN_FILENO) : open(name.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (file_.descriptor() < 0) throw InputError(sys::error_from(-errno).message);
}

bool TextInput::read_more() {
  char chunk[65536];
  const Result<size_t> size = is_at_end_ ? 0 : file_.read(chunk);
  is_at_end_ = size.value_or(0) == 0;
  if (!size) throw InputError(size.error().message);
  text_.append(chunk, *size);
  return !is_at_end_;
}

/// Decides from the first line alone, so that a log of JSON records streams like any other, unless
/// that line is only a brace, as in a report that has been indented.
bool TextInput::holds_reports() {
  const auto first_line_end = [&] { return without_leading_blanks(text_).find('\n'); };
  while (first_line_end() == none && text_.size() < longest_line && read_more()) continue;
  const std::string_view line = without_leading_blanks(text_).substr(0, first_line_end());
  if (!line.starts_with('{')) return false;
  const bool is_indented = line.find_first_not_of(" \t\r", 1) == none;
  const bool is_one_long_line = first_line_end() == none;

  if (!is_indented && !is_one_long_line && !has_marker(line)) return false;
  while (text_.size() <= SavedReport::max_file_size && read_more()) continue;
  return has_marker(text_);
}

bool TextInput::may_hold_reports() {
  while (!has_marker(text_) && text_.size() < longest_line && read_more()) continue;
  return without_leading_blanks(text_).starts_with('{') && (is_at_end_ || has_marker(text_));
}

std::string_view TextInput::take_piece() {
  // Its quotes keep this out of any string, and its number out of the annotations.
  static const std::string start =
      formatted(R"({{"format":"{}","version":{})", report::format_name, report::format_version);
  size_t end = text_.find(start, taken_ + 1);
  if (end == none) text_.erase(0, std::exchange(taken_, 0));
  while (end == none && text_.size() <= SavedReport::max_file_size) {
    const size_t searched = std::max(text_.size(), start.size() + 1) - start.size();
    if (!read_more()) break;
    end = text_.find(start, searched);
  }
  const std::string_view piece = std::string_view(text_).substr(taken_, end - taken_);
  taken_ += piece.size();
  if (piece.size() <= SavedReport::max_file_size) return piece;
  is_at_end_ = true;
  throw InputError(formatted("the report is over {} MiB", SavedReport::max_file_size >> 20));
}

void TextInput::for_each_report(const ReportVisitor& visit, SavedReport::Detail detail) {
  for (std::string_view piece = take_piece(); !piece.empty(); piece = take_piece()) {
    while (!(piece = without_leading_blanks(piece)).empty())
      visit(SavedReport(piece, detail).report());
  }
}

void TextInput::require_utf8() const {
  if (text_.starts_with("\xff\xfe") || text_.starts_with("\xfe\xff")) {
    throw InputError("the text is UTF-16; convert it with iconv -f UTF-16 -t UTF-8");
  }
}

void TextInput::filter_log(LogFilter& filter, Writer& out, const Warn& warn) {
  bool has_warned = false;
  do {
    std::string_view rest = text_;
    if (!has_warned && has_marker(rest)) {
      warn("a saved report is read only from a file with no other text before it");
      has_warned = true;
    }
    for (size_t end = rest.find('\n'); end != none; end = rest.find('\n')) {
      filter.filter(rest.substr(0, end + 1), out, rest.substr(end + 1));
      rest.remove_prefix(end + 1);
    }
    if (rest.size() >= longest_line) filter.filter(std::exchange(rest, {}), out);
    text_.erase(0, text_.size() - rest.size());
  } while (out.flush() && read_more());
  filter.filter(text_, out);
}

}  // namespace unspool::tools
