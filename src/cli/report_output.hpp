#pragma once

#include "cli/command.hpp"
#include "report/report.hpp"
#include "tools/debug_files.hpp"

namespace unspool::cli {

/// The option --values, whose value goes to `level`.
Option values_option(std::string& level);
/// What that value means. If it is empty, UNSPOOL_VALUES decides, or else the default.
resolve::ValueLevel chosen_values(const std::string& level);

/// The option --full.
Option full_option(bool& is_full);

/// Names reports' frames and prints them, with an empty line between two as text.
class ReportPrinter {
 public:
  /// UNSPOOL_FULL may stand in for `is_full`.
  ReportPrinter(tools::DebugFiles& files, bool as_json, bool is_full);

  void print(Writer& out, const report::Report& report);
  /// Prints on standard output, and is quicker for a report that is the first of its program.
  void preload_and_print(const report::Report& report);

  bool is_full() const { return is_full_; }

 private:
  tools::DebugFiles& files_;
  bool as_json_;
  bool is_full_;
  bool has_printed_ = false;
};

}  // namespace unspool::cli
