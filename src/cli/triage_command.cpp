// unspool triage: sorts saved reports and cores by bug.

#include <unistd.h>

#include <memory>

#include "cli/command.hpp"
#include "tools/formatted.hpp"
#include "tools/triage/print.hpp"

namespace unspool::cli {
namespace {

namespace triage = tools::triage;

struct TriageArguments {
  std::vector<std::string> paths;
  bool json = false;
  tools::FilePlaces files;
};

int print_groups(const TriageArguments& arguments) {
  const triage::Findings findings =
      triage::examine(arguments.paths, arguments.files,
                      isatty(STDERR_FILENO) != 0 ? std::optional(STDERR_FILENO) : std::nullopt);
  for (const std::string& warning : findings.warnings) warn(warning);
  for (const triage::Skipped& skipped : findings.skipped)
    print_error(formatted("skipped {}: {}", skipped.file, skipped.problem));
  write_output([&](Writer& out) {
    if (arguments.json) return triage::print_json(out, findings);
    if (findings.report_count != 0) triage::print_text(out, findings);
  });
  if (findings.report_count == 0) throw Failure("no report or core was read");
  return 0;
}

Command describe() {
  const auto arguments = std::make_shared<TriageArguments>();
  Command command{
      .name = "triage",
      .summary = "Group saved crash reports and cores by bug, most frequent first",
      .details =
          "Each entry has the count, the cause, the program's top frames, the first and last time, "
          "the builds and annotations seen, and an example file. Its signature comes from the kind "
          "of crash and the functions' names, so it outlasts rebuilds. Without names, build IDs "
          "and offsets stand in, and the entry says so. A bad file is named and skipped, and the "
          "exit status is 1 only if nothing was read.",
      .options = {{"--json", "", "Print JSON, with a count and a stable signature for each group",
                   &arguments->json},
                  {"FILE", "", "Saved reports, cores, or folders that hold them at any depth",
                   &arguments->paths, true}},
      .examples = {"unspool triage crashes",
                   "unspool triage --debug-dir symbols crashes core.4121  # joins the builds",
                   "unspool triage --json crashes | jq -r '.groups[].signature'"},
      .run = [arguments] { return print_groups(*arguments); }};
  add_naming_options(command, arguments->files);
  return command;
}

const Registration registration(describe);

}  // namespace
}  // namespace unspool::cli
