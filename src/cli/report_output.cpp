#include "cli/report_output.hpp"

#include <unistd.h>

#include <cstdlib>

#include "crash/settings.hpp"
#include "report/print.hpp"
#include "tools/formatted.hpp"

namespace unspool::cli {

Option values_option(std::string& level) {
  return {"--values", "LEVEL", "Which variables to show: none, arguments (default) or locals",
          &level};
}

resolve::ValueLevel chosen_values(const std::string& level) {
  const char* variable = std::getenv(crash::values_variable);
  const std::string name = level.empty() && variable != nullptr ? variable : level;
  if (const auto chosen = resolve::parse_value_level(name.empty() ? "arguments" : name))
    return *chosen;
  constexpr std::string_view expected = "expected none, arguments or locals";
  if (!level.empty()) throw Failure(formatted("--values: {}, not {}", expected, level), exit_usage);
  warn(formatted("ignoring {}={}: {}", crash::values_variable, name, expected));
  return resolve::ValueLevel::arguments;
}

Option full_option(bool& is_full) {
  return {"--full", "", "Show the standard library's frames, and whole names", &is_full};
}

ReportPrinter::ReportPrinter(tools::DebugFiles& files, bool as_json, bool is_full)
    : files_(files), as_json_(as_json), is_full_(is_full || crash::is_full_in_environment()) {}

void ReportPrinter::print(Writer& out, const report::Report& report) {
  resolve::ModuleResolver resolver = report.resolver(files_.symbolizer());
  if (as_json_) return report::print_json(out, report, resolver);
  if (std::exchange(has_printed_, true)) out.character('\n');
  report::print_text(out, report, resolver, {report::wants_color(STDOUT_FILENO), is_full_});
}

void ReportPrinter::preload_and_print(const report::Report& report) {
  files_.preload(report);
  write_output([&](Writer& out) { print(out, report); });
}

}  // namespace unspool::cli
