#include <fmt/ranges.h>
#include <unspool/common.h>

#include "cli/manual/manual.hpp"
#include "tools/formatted.hpp"

namespace unspool::cli {
namespace {

constexpr std::string_view description = R"(.SH DESCRIPTION
.B unspool
tells how a program got to where it is. It walks the stacks of a crashing program, a running
process or a core file, and names each frame with its function, file, line and inlined calls.
.PP
.B unspool \-\-help
lists the commands, and
.B unspool \-\-version
prints the version. Called through a link named
.BR addr2line ,
it acts as that command.
.SH COMMANDS
)";

constexpr std::string_view closing = R"(.SH ENVIRONMENT
.TP
.BR UNSPOOL_REPORT_DIR ", " UNSPOOL_DEADLINE_MS ", " UNSPOOL_DUMP_SIGNAL ", " UNSPOOL_SAVE_STACKS ", " \
UNSPOOL_OUTPUT
The crash handler's settings, as the options of
.B run
give them.
.TP
.B UNSPOOL_ANNOTATIONS
Annotations for the crash handler's reports, such as
.BR release=7.1,zone=west .
A backslash comes before a comma or a backslash that is part of one.
.TP
.B UNSPOOL_FULL
If 1, reports are as with
.BR \-\-full .
.TP
.B UNSPOOL_VALUES
Which variables a report shows, unless
.B \-\-values
is given.
.TP
.B UNSPOOL_PROFILE
Set by
.BR "unspool profile" .
It tells the program and its children where to count their samples.
.TP
.B UNSPOOL_AVOID_CALLS
System calls that the preloaded handler must not make, such as
.BR sigaltstack,getpid .
Under a seccomp filter,
.B run
finds them by trial unless this is set.
.TP
.B DEBUGINFOD_URLS
Servers from which to fetch debug files. The crash handler never uses them.
.TP
.B NO_COLOR
If set and not empty, reports have no colour even on a terminal.
.SH EXIT STATUS
0 on success, 1 on failure, and 2 for a mistake in the command line.
.B run
ends as its program does, with 126 if that cannot be run, and with 127 if it is not found.
.SH SEE ALSO
.BR addr2line (1),
.BR gdb (1),
.BR backtrace (3),
.BR core (5)
)";

/// The zero-width character keeps a leading dot or apostrophe from starting a request.
std::string roff(const std::string& text) {
  return "\\&" + replace_all(replace_all(replace_all(text, "\\", "\\e"), "-", "\\-"), "'", "\\(aq");
}

std::string bold(const std::string& text) { return "\\fB" + roff(text) + "\\fR"; }
std::string italic(const std::string& text) { return "\\fI" + roff(text) + "\\fR"; }

std::string synopsis(const Command& command) {
  std::string line = bold("unspool " + command.name) + " [" + italic("OPTION") + "]...";
  if (command.options_come_first) line += " [" + bold("--") + "]";
  for (const Option& option : command.options) {
    if (!is_positional(option)) continue;
    line += ' ' + (option.required ? italic(option.names) : '[' + italic(option.names) + ']');
    if (is_list(option)) line += "...";
  }
  return line + '\n';
}

std::string heading_of(const Option& option) {
  if (is_positional(option)) return italic(option.names);
  std::vector<std::string> names = spellings_of(option);
  for (std::string& name : names) name = bold(name);
  const std::string value = option.value_name.empty() ? "" : ' ' + italic(option.value_name);
  return formatted("{}{}", fmt::join(names, ", "), value);
}

std::string section(const Command& command) {
  std::string text = formatted(".SS {}\n{}.\n", command.name, roff(command.summary));
  if (!command.details.empty()) text += roff(command.details) + '\n';
  for (const Option& option : options_of(command)) {
    text += formatted(".TP\n{}\n{}.\n", heading_of(option), roff(option.help));
  }
  text += ".PP\nExamples:\n.RS 2\n.EX\n";
  for (const std::string& example : command.examples) {
    const size_t remark = example.find("  # ");
    if (remark != std::string::npos) text += roff(example.substr(remark + 2)) + '\n';
    text += roff(example.substr(0, remark)) + '\n';
  }
  return text + ".EE\n.RE\n";
}

}  // namespace

std::string man_page(std::span<const Command> commands) {
  std::string text = formatted(
      ".TH UNSPOOL 1 \"\" \"unspool {}\" \"User Commands\"\n"
      ".SH NAME\nunspool \\- walk stacks and name their frames\n.SH SYNOPSIS\n.nf\n",
      unspool_version());
  for (const Command& command : commands) text += synopsis(command);
  text += ".fi\n";
  text += description;
  for (const Command& command : commands) text += section(command);
  return text += closing;
}

}  // namespace unspool::cli
