#pragma once

#include <functional>
#include <string>

#include "base/system.hpp"
#include "report/report.hpp"
#include "tools/logs/log_filter.hpp"
#include "tools/saved_report.hpp"

namespace unspool::tools {

/// A file or standard input that holds either saved reports or a log, which may never end. Every
/// function throws `InputError` if it cannot be read. For one thread at a time.
class TextInput {
 public:
  /// "-" is standard input.
  explicit TextInput(const std::string& name);
  explicit TextInput(sys::File file) : file_(std::move(file)) {}

  /// Whether it holds saved reports, and not a log. Call this first. It waits for little more than
  /// a line, unless that may start a report.
  bool holds_reports();
  /// Whether a report starts in its first megabyte, or it is short and starts as one would.
  bool may_hold_reports();

  using ReportVisitor = std::function<void(const report::Report&)>;
  /// Reads as it goes. After a report that cannot be read, a further call goes on from the next one
  /// that is as it was saved.
  void for_each_report(const ReportVisitor& visit,
                       SavedReport::Detail detail = SavedReport::Detail::whole);

  /// Refuses UTF-16, in which no frame would be found.
  void require_utf8() const;
  /// Writes each line as soon as it has come.
  void filter_log(LogFilter& filter, Writer& out, const Warn& warn);

 private:
  /// Waits for more text; false at the end.
  bool read_more();
  /// Takes the text up to where another report certainly starts. It lasts until the next call.
  std::string_view take_piece();

  sys::File file_;
  /// What has been read and not yet used.
  std::string text_;
  /// How much of that has been taken as pieces.
  size_t taken_ = 0;
  bool is_at_end_ = false;
};

}  // namespace unspool::tools
