#pragma once

#include <deque>
#include <string>
#include <vector>

#include "report/report.hpp"

namespace unspool::cli {

/// A report read from the JSON of docs/report-format.md, with all that it borrows.
class SavedReport {
 public:
  static constexpr size_t max_file_size = size_t{128} << 20;
  /// In all threads together, with repeats written out.
  static constexpr size_t max_frames = size_t{1} << 24;
  static constexpr size_t max_nesting = 32;

  /// Reads the first report and removes it from `text`. Throws `Failure`, naming what is at fault.
  explicit SavedReport(std::string_view& text);
  SavedReport(const SavedReport&) = delete;
  SavedReport& operator=(const SavedReport&) = delete;

  const report::Report& report() const { return report_; }

 private:
  class Field;

  void read_thread(const Field& field);
  void read_frames(const Field& field, report::Thread& thread);
  const report::Cause* read_cause(const Field& field);
  void read_module(const Field& field);
  std::string_view keep(const Field& field);

  report::Report report_;
  std::vector<report::Thread> threads_;
  std::vector<process::Module> modules_;
  std::vector<std::string_view> warnings_;
  std::deque<report::Cause> causes_;
  std::deque<std::vector<unwind::TraceEntry>> traces_;
  std::deque<std::string> texts_;
  size_t frame_count_ = 0;
};

}  // namespace unspool::cli
