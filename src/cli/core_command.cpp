// unspool core: the stacks in a core file.

#include <memory>

#include "cli/report_output.hpp"
#include "inspect/core_report.hpp"
#include "tools/executable_finder.hpp"

namespace unspool::cli {
namespace {

struct CoreArguments {
  std::string path;
  std::string program;
  bool json = false;
  bool full = false;
  std::string values;
  tools::FilePlaces files;
};

int print_core(const CoreArguments& arguments) {
  const resolve::ValueLevel values = chosen_values(arguments.values);
  tools::DebugFiles files(arguments.files, warn, values);
  tools::ExecutableFinder finder(files);
  inspect::CoreReport core(files.symbolizer(), {arguments.files.sysroot, &finder}, values);
  const Result<const report::Report*> report = core.read(
      arguments.path.c_str(), arguments.program.empty() ? nullptr : arguments.program.c_str());
  if (!report) throw Failure(arguments.path + ": " + report.error().message);
  ReportPrinter(files, arguments.json, arguments.full).preload_and_print(**report);
  return 0;
}

Command describe() {
  const auto arguments = std::make_shared<CoreArguments>();
  Command command{
      .name = "core",
      .summary = "Print the cause and the stacks in a core file",
      .options = {{"FILE", "", "The core, which may be compressed with zstd", &arguments->path,
                   true},
                  {"--exe", "PATH", "The program, if it is not where the core says",
                   &arguments->program},
                  {"--json", "", "Print JSON", &arguments->json},
                  full_option(arguments->full),
                  values_option(arguments->values)},
      .examples = {"unspool core core.4121",
                   "unspool core --debug-dir symbols core.zst  # finds files by build ID",
                   "unspool core --sysroot /usr/aarch64-linux-gnu --exe ./server core"},
      .run = [arguments] { return print_core(*arguments); }};
  add_naming_options(command, arguments->files);
  return command;
}

const Registration registration(describe);

}  // namespace
}  // namespace unspool::cli
