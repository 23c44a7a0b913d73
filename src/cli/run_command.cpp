// unspool run: starts a program with the crash handler preloaded.

#include <unistd.h>

#include <climits>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <memory>

#include "base/text.hpp"
#include "cli/launch.hpp"
#include "cli/report_output.hpp"
#include "crash/annotation_list.hpp"
#include "crash/program_file.hpp"
#include "crash/settings.hpp"
#include "tools/formatted.hpp"
#include "tools/traced_run.hpp"

namespace unspool::cli {
namespace {

namespace fs = std::filesystem;

constexpr int64_t not_given = INT64_MIN;

struct RunArguments {
  std::string report_folder;
  int64_t deadline = not_given;
  std::string dump_signal;
  std::string values;
  bool saves_stacks = false;
  bool full = false;
  std::string output;
  std::vector<std::string> annotations;
  std::vector<std::string> command;
};

void export_output(const std::string& given) {
  ScopedArena arena;
  const Result<std::string_view> path = crash::absolute_output_path(given, arena);
  if (!path) throw Failure(formatted("--output: {}", path.error().message), exit_usage);
  setenv(crash::output_variable, path->data(), 1);
  // The file is made only for a report, but the user should hear of trouble before that.
  const fs::path file = fs::absolute(given);
  std::error_code error;
  if (fs::is_directory(file, error))
    throw Failure("--output: " + given + " is a folder", exit_usage);
  const fs::path needed = fs::exists(file, error) ? file : file.parent_path();
  if (!contains(needed.native(), "%p") && access(needed.c_str(), W_OK) != 0)
    warn(formatted("cannot write to {}: {}", needed.native(), std::strerror(errno)));
}

/// Adds to those that we have inherited. The handler would repeat a warning in every child, so what
/// is over its limits is left out here.
void export_annotations(const std::vector<std::string>& items) {
  std::string list = variable(crash::annotations_variable);
  const auto append = [&](std::string_view item) {
    FixedString<2 * crash::longest_list_item + 1> escaped;
    crash::write_list_item(escaped, first_chars(item, crash::longest_list_item));
    list.append(list.empty() ? "" : ",").append(escaped.view());
  };
  for (const std::string& item : items) {
    if (item.starts_with('=') || !contains(item, "="))
      throw Failure("--annotate: expected KEY=VALUE, not " + item, exit_usage);
    append(item);
  }
  ScopedArena arena;
  const auto refuse = [](std::string_view item, std::string_view reason) {
    warn(formatted("ignoring the annotation {}: {}", item, reason));
  };
  const auto kept = crash::parse_annotation_list(std::exchange(list, ""), arena, refuse);
  for (const auto& [key, value] : kept.value_or({})) append(formatted("{}={}", key, value));
  setenv(crash::annotations_variable, list.c_str(), 1);
}

/// The handler reads its settings from the environment, in the program and in its children.
void export_settings(const RunArguments& arguments) {
  if (!arguments.dump_signal.empty()) {
    if (!crash::parse_dump_signal(arguments.dump_signal)) {
      throw Failure(
          "--dump-signal: expected a signal that can be caught and is not a crash, such "
          "as USR1, not " +
              arguments.dump_signal,
          exit_usage);
    }
    setenv(crash::dump_signal_variable, arguments.dump_signal.c_str(), 1);
  }
  if (arguments.deadline != not_given) {
    if (arguments.deadline < crash::shortest_deadline || arguments.deadline > INT_MAX) {
      throw Failure(formatted("--deadline: expected {} to {} milliseconds",
                              crash::shortest_deadline, INT_MAX),
                    exit_usage);
    }
    setenv(crash::deadline_variable, std::to_string(arguments.deadline).c_str(), 1);
  }
  if (!arguments.values.empty()) {
    chosen_values(arguments.values);
    setenv(crash::values_variable, arguments.values.c_str(), 1);
  }
  if (arguments.full) setenv(crash::full_variable, "1", 1);
  if (!arguments.output.empty()) export_output(arguments.output);
  if (!arguments.annotations.empty()) export_annotations(arguments.annotations);
  if (arguments.saves_stacks) {
    if (arguments.report_folder.empty() && variable(crash::report_folder_variable).empty())
      throw Failure("--save-stacks needs --report-dir", exit_usage);
    setenv(crash::save_stacks_variable, "1", 1);
  }
  if (!arguments.report_folder.empty()) {
    const fs::path folder = fs::absolute(arguments.report_folder);
    std::error_code error;
    fs::create_directories(folder, error);
    if (error) warn(formatted("cannot create {}: {}", folder.native(), error.message()));
    setenv(crash::report_folder_variable, folder.c_str(), 1);
  }
}

/// Becomes the program, so its process ID, signals and exit status need no forwarding.
int launch(const std::vector<std::string>& command) {
  if (!makes_loader_complain(crash::predict_preloading_of_command(command.front().c_str())))
    export_preloading();
  tools::trace_if_static(command.front(), warn, print_error);
  throw cannot_run(command.front(), execute(command));
}

Command describe() {
  const auto arguments = std::make_shared<RunArguments>();
  return {.name = "run",
          .summary = "Run a program, and explain its crash if it has one",
          .details =
              "In this report, as in those of the other commands, one line stands for each run of "
              "frames in the standard library or system headers, and long names are shortened. "
              "JSON is always full.",
          .options = {{"--output", "FILE",
                       "Append reports to this file, not to standard error; %p is the process ID",
                       &arguments->output},
                      {"--annotate", "KEY=VALUE",
                       "Show this in reports, such as release=7.1; may be repeated",
                       &arguments->annotations},
                      full_option(arguments->full),
                      {"--report-dir", "DIR", "Also save each crash as a JSON file in this folder",
                       &arguments->report_folder},
                      {"--save-stacks", "",
                       "Save the top of each stack there too, for unspool symbolize --values",
                       &arguments->saves_stacks},
                      values_option(arguments->values),
                      {"--deadline", "MS", "How long a report may take (default: 10000)",
                       &arguments->deadline},
                      {"--dump-signal", "SIGNAL", "Print all threads on this signal, and carry on",
                       &arguments->dump_signal},
                      {"PROGRAM", "", "The program and its arguments", &arguments->command, true}},
          .examples = {"unspool run -- ./server --port 8080",
                       "unspool run --report-dir crashes -- ./server  # for unspool symbolize",
                       "unspool run --output crash-%p.txt --annotate release=7.1 -- ./server",
                       "unspool run --dump-signal USR1 -- ./server  # then kill -USR1 it"},
          .run =
              [arguments] {
                export_settings(*arguments);
                return launch(arguments->command);
              },
          .options_come_first = true};
}

const Registration registration(describe);

}  // namespace
}  // namespace unspool::cli
