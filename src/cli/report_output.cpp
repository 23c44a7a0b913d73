#include "cli/report_output.hpp"

#include <unistd.h>

#include "cli/parallel.hpp"
#include "report/print.hpp"
#include "symbolize/binary.hpp"

namespace unspool::cli {

void preload_modules(const report::Report& report, symbolize::Symbolizer& symbolizer) {
  std::vector<symbolize::Binary*> binaries;
  report.for_each_module_with_frames([&](size_t index) {
    if (const auto binary = symbolizer.binary_of(report.modules[index]))
      binaries.push_back(*binary);
  });
  for (symbolize::Binary* binary : binaries) binary->find_files();
  in_parallel(binaries.size() * symbolize::Binary::preload_steps,
              [&](size_t job) { binaries[job % binaries.size()]->preload(job / binaries.size()); });
}

void print_report(const report::Report& report, DebugFiles& files, bool as_json) {
  preload_modules(report, files.symbolizer());
  resolve::ModuleResolver resolver = report.resolver(files.symbolizer());
  write_output([&](Writer& out) {
    if (as_json) return report::print_json(out, report, resolver);
    report::print_text(out, report, resolver, {report::wants_color(STDOUT_FILENO)});
  });
}

}  // namespace unspool::cli
