#include "cli/report_output.hpp"

#include <unistd.h>

#include "report/print.hpp"

namespace unspool::cli {

void print_report(const report::Report& report, tools::DebugFiles& files, bool as_json) {
  files.preload(report);
  resolve::ModuleResolver resolver = report.resolver(files.symbolizer());
  write_output([&](Writer& out) {
    if (as_json) return report::print_json(out, report, resolver);
    report::print_text(out, report, resolver, {report::wants_color(STDOUT_FILENO)});
  });
}

}  // namespace unspool::cli
