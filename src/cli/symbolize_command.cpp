// unspool symbolize: turns saved reports into full ones, and names the frames in logs.

#include <memory>

#include "cli/report_output.hpp"
#include "tools/debug_files.hpp"
#include "tools/formatted.hpp"
#include "tools/text_input.hpp"

namespace unspool::cli {
namespace {

struct SymbolizeArguments {
  tools::FilePlaces debug_files;
  bool json = false;
  bool full = false;
  std::string values;
  std::string program;
  std::vector<std::string> files;
};

/// Null if no path is given.
symbolize::Binary* open_program(const std::string& path, tools::DebugFiles& debug_files) {
  if (path.empty()) return nullptr;
  const Result<symbolize::Binary*> program = debug_files.symbolizer().open(path.c_str());
  if (!program) throw Failure(formatted("{}: {}", path, program.error().message));
  if ((*program)->is_index_alone())
    throw Failure(formatted("{}: an index is not a program; give its folder to --debug-dir", path));
  debug_files.offer(path);
  return *program;
}

class Symbolizing {
 public:
  Symbolizing(const SymbolizeArguments& arguments, Writer& out)
      : arguments_(arguments),
        values_(chosen_values(arguments.values)),
        out_(out),
        debug_files_(arguments.debug_files, warn, values_),
        printer_(debug_files_, arguments.json, arguments.full),
        filter_(debug_files_.symbolizer(), arguments.debug_files.sysroot,
                arguments.debug_files.debug_folders, open_program(arguments.program, debug_files_),
                warn) {
    if (!printer_.is_full()) filter_.abridge_names();
  }

  int run() {
    int status = 0;
    for (const std::string& name : arguments_.files) {
      const std::string shown_name = name == "-" ? "standard input" : name;
      try {
        symbolize_file(name);
      } catch (const std::runtime_error& failure) {
        print_error(formatted("{}: {}", shown_name, failure.what()));
        status = exit_failure;
      }
      if (!out_.flush()) break;
      filter_.finish(shown_name);
    }
    return status;
  }

 private:
  void symbolize_file(const std::string& name) {
    tools::TextInput input(name);
    if (input.holds_reports())
      return input.for_each_report([this](const report::Report& saved) { print(saved); });
    input.require_utf8();
    if (arguments_.json) throw Failure("not a saved report, which --json needs");
    input.filter_log(filter_, out_, warn);
  }

  void print(report::Report saved) {
    saved.values = values_;
    if (!saved.saves_stacks && !arguments_.values.empty() && values_ != resolve::ValueLevel::none)
      warn("the report has no values, since it was saved without --save-stacks");
    if (values_ == resolve::ValueLevel::none) saved.saves_stacks = false;
    printer_.print(out_, saved);
  }

  const SymbolizeArguments& arguments_;
  resolve::ValueLevel values_;
  Writer& out_;
  tools::DebugFiles debug_files_;
  ReportPrinter printer_;
  tools::LogFilter filter_;
};

Command describe() {
  const auto arguments = std::make_shared<SymbolizeArguments>();
  Option values = values_option(arguments->values);
  values.choices = {"arguments", "none", "locals"};
  Command command{
      .name = "symbolize",
      .summary = "Name the frames in saved crash reports and in logs",
      .details =
          "A log is passed through, with a name and a line added after each frame. The frames may "
          "be from glibc's backtrace, the sanitizers, unspool, the kernel's segfault and traps "
          "lines, systemd-coredump, glog, Abseil or Boost.Stacktrace, behind any prefix. Where a "
          "log has no build ID, the file in a debug folder must be called as the module is, or "
          "NAME.debug. Frames of glog and Abseil need --exe.",
      .options = {{"--json", "", "Print each report as one line of JSON", &arguments->json},
                  {"--exe", "PATH", "The program, if it is not where the log or report says",
                   &arguments->program},
                  full_option(arguments->full),
                  values,
                  {"FILE", "", "Saved reports or logs (default: standard input)",
                   &arguments->files}},
      .examples = {"unspool symbolize --debug-dir symbols crashes/*.json",
                   "journalctl -f -u shop | unspool symbolize  # add names and lines to a log",
                   "dmesg | unspool symbolize --debug-dir symbols  # the kernel's segfault lines",
                   "unspool symbolize --exe ./shop shop.log  # the log has a process title"},
      .run = [arguments] {
        if (arguments->files.empty()) arguments->files = {"-"};
        int status = 0;
        write_output([&](Writer& out) { status = Symbolizing(*arguments, out).run(); });
        return status;
      }};
  add_naming_options(command, arguments->debug_files);
  return command;
}

const Registration registration(describe);

}  // namespace
}  // namespace unspool::cli
