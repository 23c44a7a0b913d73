#pragma once

#include <gmock/gmock.h>

#include <map>

#include "inspect/targets.hpp"

// Gets the reports of one program from every source, and boils them down for comparing.

namespace unspool::testing {

using Texts = std::map<std::string, std::string>;

struct ReportOptions {
  /// For --values.
  std::string values = "arguments";
  bool saves_stacks = false;
};

/// The text reports of a program that crashes. The keys are "crash", "saved" and "core".
Texts crash_reports_of(const Workspace& workspace, const Words& command,
                       const ReportOptions& options = {});

/// The same for one that prints "ready" and waits instead if WAIT is set, with "pid" too. If stacks
/// are saved, there is also a "dump".
Texts reports_of(const Workspace& workspace, const Words& command,
                 const ReportOptions& options = {});

bool do_all_sleep(const Child& child);
/// The report of a program that dumps its threads on SIGUSR2.
std::string dump_of(const Child& child);

/// A line of a text report.
struct ReportLine {
  std::string function;
  std::string file;
  int line = 0;
  /// What is in the last brackets.
  std::string notes;
  /// Instead of all that, for a line such as "... repeated 9 times".
  std::string remark;
};

struct ReportThread {
  std::string title;
  std::vector<ReportLine> lines;
};

std::vector<ReportThread> parse_text(const std::string& report);

/// For a program that is built on programs/cases.h: by the name of each case, the frames between
/// it and `stop_here`, as in "inner, middle [tail call], ..., outer". "..." is a gap, "?" follows a
/// function that has no line, and "!" one whose line is not that of its call.
Texts cases_in(const std::string& report);

/// Expects at least these cases in each of the program's reports.
void expect_cases(const Workspace& workspace, const Words& command, const Texts& expected);

/// The path of a file in tests/resolve/programs.
std::string program_file(const std::string& name);

}  // namespace unspool::testing
