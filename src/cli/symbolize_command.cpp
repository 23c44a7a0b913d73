// unspool symbolize: turns saved reports into full ones, and names the frames in logs.

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <memory>

#include "base/system.hpp"
#include "cli/debug_files.hpp"
#include "cli/log_filter.hpp"
#include "cli/saved_report.hpp"
#include "report/json_names.hpp"
#include "report/print.hpp"

namespace unspool::cli {
namespace {

constexpr size_t none = std::string::npos;
/// A longer line of a log is filtered in pieces.
constexpr size_t longest_line = size_t{1} << 20;

struct SymbolizeArguments {
  DebugFileFlags debug_files;
  bool json = false;
  std::string program;
  std::vector<std::string> files;
};

/// A file or standard input, with what has been read and not yet used.
class Input {
 public:
  explicit Input(const std::string& name)
      : file_(name == "-" ? dup(STDIN_FILENO) : open(name.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (file_.descriptor() < 0) throw Failure(sys::error_from(-errno).message);
  }

  /// Waits for more text; false at the end.
  bool read_more() {
    char chunk[65536];
    const Result<size_t> size = is_at_end_ ? 0 : file_.read(chunk);
    if (!size) throw Failure(size.error().message);
    text.append(chunk, *size);
    is_at_end_ = *size == 0;
    return !is_at_end_;
  }

  std::string text;

 private:
  sys::File file_;
  bool is_at_end_ = false;
};

std::string_view without_leading_blanks(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  return text.substr(std::min(text.size(), text.find_first_not_of(" \t\r\n")));
}

/// Whether the text has the member that marks a report.
bool has_marker(std::string_view text) {
  static const std::string marker = fmt::format("\"{}\"", report::format_name);
  const size_t position = text.find(marker);
  if (position == none) return false;
  text = text.substr(0, position);
  return text.substr(0, text.find_last_not_of(": \t") + 1).ends_with("\"format\"");
}

/// Decides from the first line alone, so that a log of JSON records streams like any other, unless
/// that line is only a brace, as in a report that has been indented.
bool holds_report(Input& input) {
  const auto first_line_end = [&] { return without_leading_blanks(input.text).find('\n'); };
  while (first_line_end() == none && input.text.size() < longest_line && input.read_more())
    continue;
  const std::string_view line = without_leading_blanks(input.text).substr(0, first_line_end());
  if (!line.starts_with('{')) return false;
  const bool is_indented = line.find_first_not_of(" \t\r", 1) == none;
  const bool is_one_long_line = first_line_end() == none;

  if (!is_indented && !is_one_long_line && !has_marker(line)) return false;
  while (input.text.size() <= SavedReport::max_file_size && input.read_more()) continue;
  return has_marker(input.text);
}

/// Null if no path is given.
symbolize::Binary* open_program(const std::string& path, DebugFiles& debug_files) {
  if (path.empty()) return nullptr;
  const Result<symbolize::Binary*> program = debug_files.symbolizer().open(path.c_str());
  if (!program) throw Failure(fmt::format("{}: {}", path, program.error().message));
  debug_files.offer(path);
  return *program;
}

class Symbolizing {
 public:
  Symbolizing(const SymbolizeArguments& arguments, Writer& out)
      : arguments_(arguments),
        out_(out),
        debug_files_(arguments.debug_files),
        filter_(debug_files_.symbolizer(), arguments.debug_files.sysroot,
                arguments.debug_files.debug_folders,
                open_program(arguments.program, debug_files_)) {}

  int run() {
    int status = 0;
    for (const std::string& name : arguments_.files) {
      const std::string shown_name = name == "-" ? "standard input" : name;
      try {
        symbolize_file(name);
      } catch (const Failure& failure) {
        print_error(fmt::format("{}: {}", shown_name, failure.what()));
        status = exit_failure;
      }
      if (!out_.flush()) break;
      filter_.finish(shown_name);
    }
    return status;
  }

 private:
  void symbolize_file(const std::string& name) {
    Input input(name);
    if (holds_report(input)) return print_reports(input.text);
    if (input.text.starts_with("\xff\xfe") || input.text.starts_with("\xfe\xff")) {
      throw Failure("the text is UTF-16; convert it with iconv -f UTF-16 -t UTF-8");
    }
    if (arguments_.json) throw Failure("not a saved report, which --json needs");
    filter_log(input);
  }

  void print_reports(std::string_view text) {
    if (text.size() > SavedReport::max_file_size) {
      throw Failure(fmt::format("the report is over {} MiB", SavedReport::max_file_size >> 20));
    }
    for (text = without_leading_blanks(text); !text.empty();) {
      const SavedReport saved(text);
      resolve::ModuleResolver resolver = saved.report().resolver(debug_files_.symbolizer());
      if (arguments_.json) {
        report::print_json(out_, saved.report(), resolver);
      } else {
        if (std::exchange(has_printed_report_, true)) out_.character('\n');
        report::print_text(out_, saved.report(), resolver,
                           {.color = report::wants_color(STDOUT_FILENO)});
      }
    }
  }

  void filter_log(Input& input) {
    bool has_warned = false;
    do {
      std::string_view rest = input.text;
      if (!has_warned && has_marker(rest)) {
        warn("a saved report is read only from a file with no other text before it");
        has_warned = true;
      }
      for (size_t end = rest.find('\n'); end != none; end = rest.find('\n')) {
        filter_.filter(rest.substr(0, end + 1), out_);
        rest.remove_prefix(end + 1);
      }
      if (rest.size() >= longest_line) filter_.filter(std::exchange(rest, {}), out_);
      input.text.erase(0, input.text.size() - rest.size());
    } while (out_.flush() && input.read_more());
    filter_.filter(input.text, out_);
  }

  const SymbolizeArguments& arguments_;
  Writer& out_;
  DebugFiles debug_files_;
  LogFilter filter_;
  bool has_printed_report_ = false;
};

Command describe() {
  const auto arguments = std::make_shared<SymbolizeArguments>();
  Command command{
      .name = "symbolize",
      .summary = "Name the frames in saved crash reports and in logs",
      .options = {{"--json", "", "Print each report as one line of JSON", &arguments->json},
                  {"--exe", "PATH", "The program, if it is not where the log or report says",
                   &arguments->program},
                  {"FILE", "", "Saved reports or logs (default: standard input)",
                   &arguments->files}},
      .examples = {"unspool symbolize --debug-dir symbols crashes/*.json",
                   "journalctl -f -u shop | unspool symbolize  # add names and lines to a log",
                   "unspool symbolize --exe ./shop shop.log  # the log has a process title"},
      .run = [arguments] {
        if (arguments->files.empty()) arguments->files = {"-"};
        int status = 0;
        write_output([&](Writer& out) { status = Symbolizing(*arguments, out).run(); });
        return status;
      }};
  arguments->debug_files.add_to(command);
  return command;
}

const Registration registration(describe);

}  // namespace
}  // namespace unspool::cli
