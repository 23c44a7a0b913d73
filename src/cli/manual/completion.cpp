#include <fmt/ranges.h>

#include <algorithm>

#include "cli/manual/manual.hpp"
#include "tools/formatted.hpp"

namespace unspool::cli {
namespace {

/// How each shell completes a value that the help calls by this name.
struct ValueKind {
  std::string_view name;
  std::string_view bash;
  std::string_view zsh;
  std::string_view fish;
};

constexpr ValueKind value_kinds[] = {
    {"FILE", "file", "_files", "-F"},
    {"PATH", "file", "_files", "-F"},
    {"DIR", "directory", "_files -/", "-f -a '(__fish_complete_directories)'"},
    {"PID", "process", "_pids", "-f -a '(__fish_complete_pids)'"},
    {"SIGNAL", "signal", "_signals", "-f -a 'HUP QUIT USR1 USR2'"},
    {"LEVEL", "level", "(none arguments locals)", "-f -a 'none arguments locals'"},
    {"PROGRAM", "command", "_normal", "-F -a '(__fish_complete_command)'"},
};

const std::string& value_name_of(const Option& option) {
  return is_positional(option) ? option.names : option.value_name;
}

ValueKind kind_of(const Option& option) {
  for (const ValueKind& kind : value_kinds) {
    if (kind.name == value_name_of(option)) return kind;
  }
  return {"", "nothing", " ", "-f"};
}

std::vector<std::string> options_with_value(const Command& command) {
  std::vector<std::string> names;
  for (const Option& option : options_of(command)) {
    if (is_positional(option) || option.value_name.empty()) continue;
    std::ranges::copy(spellings_of(option), std::back_inserter(names));
  }
  return names;
}

/// Reads the same in all three shells.
std::string quoted(const std::string& text) {
  return '\'' + replace_all(text, "'", "'\\''") + '\'';
}

constexpr std::string_view bash_script = R"sh(# Completion of unspool for bash.

_unspool() {
  local current=$2 previous=$3 options valued kind=nothing
  if ((COMP_CWORD == 1)); then
    mapfile -t COMPREPLY < <(compgen -W '@NAMES@ --help --version' -- "$current")
    return
  fi
  # bash makes three words of --option=value.
  if [[ $previous == = ]]; then previous=${COMP_WORDS[COMP_CWORD - 2]}; fi
  case ${COMP_WORDS[1]} in
@CASES@  esac

  COMPREPLY=()
  if [[ $kind == command ]]; then
    local index word
    for ((index = 2; index < COMP_CWORD; ++index)); do
      word=${COMP_WORDS[index]}
      if [[ $word == -- ]]; then
        options=
      elif [[ -n $options && $word == -* ]]; then
        if [[ " $valued " == *" $word "* && ${COMP_WORDS[index + 1]} != = ]]; then ((++index)); fi
        while [[ ${COMP_WORDS[index + 1]} == = ]]; do ((index += 2)); done
      else
        options='' kind=file
      fi
    done
  fi
  if [[ -n $options && $current == -* ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$options" -- "$current")
  elif [[ $kind == process ]]; then
    mapfile -t COMPREPLY < <(cd /proc && compgen -G "${current:-[0-9]}*")
  elif [[ $kind == signal ]]; then
    mapfile -t COMPREPLY < <(compgen -W 'HUP QUIT USR1 USR2' -- "$current")
  elif [[ $kind == level ]]; then
    mapfile -t COMPREPLY < <(compgen -W 'none arguments locals' -- "$current")
  elif [[ $kind != nothing ]]; then
    compopt -o filenames 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -A "$kind" -- "$current")
  fi
}

complete -F _unspool unspool
)sh";

std::string bash_case(const Command& command) {
  std::vector<std::string> names;
  std::string_view argument = "nothing";
  std::string values;
  for (const Option& option : options_of(command)) {
    if (is_positional(option)) {
      argument = kind_of(option).bash;
      continue;
    }
    std::vector<std::string> spellings = spellings_of(option);
    names.insert(names.end(), spellings.begin(), spellings.end());
    if (option.value_name.empty()) continue;
    // A short option may end a cluster, as in -fe.
    if (spellings[0].size() == 2) spellings.push_back("-[!-]*" + spellings[0].substr(1));
    values +=
        formatted("        {}) kind={} ;;\n", fmt::join(spellings, " | "), kind_of(option).bash);
  }
  return formatted(
      "    {})\n      options='{}'\n      valued='{}'\n      case $previous in\n{}        *) "
      "kind='{}' ;;\n"
      "      esac\n      ;;\n",
      command.name, fmt::join(names, " "), fmt::join(options_with_value(command), " "), values,
      argument);
}

constexpr std::string_view zsh_script = R"sh(#compdef unspool

if ((CURRENT == 2)); then
  local -a subcommands=(
@NAMES@  )
  _describe command subcommands
  compadd -- --help --version
  return
fi
shift words
((--CURRENT))
case $words[1] in
@CASES@esac
)sh";

std::string zsh_case(const Command& command) {
  std::vector<std::string> specifications;
  for (const Option& option : options_of(command)) {
    const std::string value = formatted(":{}:{}", value_name_of(option), kind_of(option).zsh);
    const std::string repeat = is_list(option) ? "*" : "";
    if (is_positional(option)) {
      specifications.push_back(quoted((command.options_come_first ? "(-)*::" : repeat) + value));
      continue;
    }
    const std::string help = '[' + replace_all(option.help, "]", "\\]") + ']';
    for (const std::string& name : spellings_of(option)) {
      const char* joint = name.starts_with("--") ? "=" : "+";
      specifications.push_back(quoted(
          option.value_name.empty() ? name + help
                                    : formatted("{}{}{}{}{}", repeat, name, joint, help, value)));
    }
  }
  return formatted("  {})\n    _arguments -s -S \\\n      {}\n    ;;\n", command.name,
                   fmt::join(specifications, " \\\n      "));
}

bool is_program(const Option& option) { return value_name_of(option) == "PROGRAM"; }

std::string fish_line(const Command& command, const Option& option) {
  std::string condition = "__unspool_runs " + command.name;
  if (!is_positional(option) && std::ranges::any_of(options_of(command), is_program)) {
    condition +=
        formatted("; and __unspool_lacks_program {}", fmt::join(options_with_value(command), " "));
  }
  std::string line = "complete -c unspool -n " + quoted(condition);
  if (is_positional(option)) return formatted("{} {}\n", line, kind_of(option).fish);
  for (const std::string& name : spellings_of(option)) {
    line += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
  }
  if (!option.value_name.empty()) line += formatted(" -r {}", kind_of(option).fish);
  return formatted("{} -d {}\n", line, quoted(option.help));
}

std::string fill(std::string_view script, const std::string& names, const std::string& cases) {
  return replace_all(replace_all(std::string(script), "@NAMES@", names), "@CASES@", cases);
}

}  // namespace

std::string bash_completion(std::span<const Command> commands) {
  std::string names;
  std::string cases;
  for (const Command& command : commands) {
    names += (names.empty() ? "" : " ") + command.name;
    cases += bash_case(command);
  }
  return fill(bash_script, names, cases);
}

std::string zsh_completion(std::span<const Command> commands) {
  std::string names;
  std::string cases;
  for (const Command& command : commands) {
    names += formatted("    {}\n", quoted(command.name + ':' + command.summary));
    cases += zsh_case(command);
  }
  return fill(zsh_script, names, cases);
}

std::string fish_completion(std::span<const Command> commands) {
  std::string text = R"sh(# Completion of unspool for fish.

function __unspool_runs
    set -l words (commandline -opc)
    test "$words[2]" = "$argv[1]"
end

# The options after a program's name are that program's. Takes those that have a value.
function __unspool_lacks_program
    set -l is_value false
    for word in (commandline -opc)[3..]
        if $is_value
            set is_value false
        else if not string match -qr -- '^--?[^-]' $word
            return 1
        else if contains -- $word $argv
            set is_value true
        end
    end
    return 0
end

complete -c unspool -n __unspool_runs -f -l help -l version
complete -c unspool -n __unspool_runs -f
)sh";
  for (const Command& command : commands) {
    text += formatted("\ncomplete -c unspool -n __unspool_runs -a {} -d {}\n", command.name,
                      quoted(command.summary));
    for (const Option& option : options_of(command)) text += fish_line(command, option);
  }
  return text;
}

}  // namespace unspool::cli
