#include "cli/report_output.hpp"

#include <unistd.h>

#include <set>

#include "cli/parallel.hpp"
#include "report/print.hpp"
#include "symbolize/binary.hpp"

namespace unspool::cli {

void preload_modules(const report::Report& report, symbolize::Symbolizer& symbolizer) {
  std::set<const process::Module*> modules;
  for (const report::Thread& thread : report.threads) {
    for (const unwind::TraceEntry& entry : thread.trace) {
      if (const auto* module = report.module_at(entry.address.for_lookup())) modules.insert(module);
    }
  }
  std::vector<symbolize::Binary*> binaries;
  for (const process::Module* module : modules) {
    if (const auto binary = symbolizer.binary_of(*module)) binaries.push_back(*binary);
  }
  for (symbolize::Binary* binary : binaries) binary->find_files();
  in_parallel(binaries.size() * symbolize::Binary::preload_steps,
              [&](size_t job) { binaries[job % binaries.size()]->preload(job / binaries.size()); });
}

void print_report(const report::Report& report, DebugFiles& files, bool as_json) {
  preload_modules(report, files.symbolizer());
  write_output([&](Writer& out) {
    if (as_json) return report::print_json(out, report, files.symbolizer());
    report::print_text(out, report, files.symbolizer(), {report::wants_color(STDOUT_FILENO)});
  });
}

}  // namespace unspool::cli
