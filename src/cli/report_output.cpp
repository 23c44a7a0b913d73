#include "cli/report_output.hpp"

#include <unistd.h>

#include "report/print.hpp"

namespace unspool::cli {

void write_output(const std::function<void(Writer&)>& write) {
  std::vector<char> buffer(size_t{64} << 10);
  DescriptorWriter out(STDOUT_FILENO, buffer);
  write(out);
  if (const Status written = out.flush(); !written) {
    throw Failure(std::string("cannot write the output: ") + written.error().message);
  }
}

void print_report(const report::Report& report, DebugFiles& files, bool as_json) {
  write_output([&](Writer& out) {
    if (as_json) return report::print_json(out, report, files.symbolizer());
    report::print_text(out, report, files.symbolizer(), {report::wants_color(STDOUT_FILENO)});
  });
}

}  // namespace unspool::cli
