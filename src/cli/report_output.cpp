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

void print_report(const report::Report& report, tools::DebugFiles& files, bool as_json) {
  files.preload(report);
  resolve::ModuleResolver resolver = report.resolver(files.symbolizer());
  write_output([&](Writer& out) {
    if (as_json) return report::print_json(out, report, resolver);
    report::print_text(out, report, resolver, {report::wants_color(STDOUT_FILENO)});
  });
}

}  // namespace unspool::cli
