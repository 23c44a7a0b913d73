#pragma once

#include <functional>
#include <string>

#include "base/system.hpp"
#include "report/report.hpp"
#include "tools/logs/log_filter.hpp"

namespace unspool::tools {

/// A file or standard input that holds either saved reports or a log, which may never end. Every
/// function throws `InputError` if it cannot be read. For one thread at a time.
class TextInput {
 public:
  /// "-" is standard input.
  explicit TextInput(const std::string& name);

  /// Whether it holds saved reports, and not a log. Call this first. It waits for little more than
  /// a line, unless that may start a report.
  bool holds_reports();
  void for_each_report(const std::function<void(const report::Report&)>& visit) const;

  /// Refuses UTF-16, in which no frame would be found.
  void require_utf8() const;
  /// Writes each line as soon as it has come.
  void filter_log(LogFilter& filter, Writer& out, const Warn& warn);

 private:
  /// Waits for more text; false at the end.
  bool read_more();

  sys::File file_;
  /// What has been read and not yet used.
  std::string text_;
  bool is_at_end_ = false;
};

}  // namespace unspool::tools
