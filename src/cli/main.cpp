// The only file that includes CLI11, which is slow to compile.

#include <unspool/common.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <sstream>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/vanishing_files.hpp"

namespace unspool::cli {
namespace {

/// CLI11 takes "[a,b]" for a list of two, and after "--option=" takes the next argument for the
/// value. A character that no argument can hold prevents both.
void protect(std::string& argument) {
  if ((argument.starts_with('[') && argument.ends_with(']')) ||
      (argument.starts_with("--") && argument.ends_with('='))) {
    argument += '\0';
  }
}

std::string without_protection(std::string argument) {
  if (argument.ends_with('\0')) argument.pop_back();
  return argument;
}

/// CLI11 would read 010 as 8, and an empty value as 0.
std::string as_decimal(const std::string& argument) {
  const std::string text = without_protection(argument);
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) {
    throw CLI::ValidationError("expected a decimal number, not '" + text + "'");
  }
  return std::to_string(value);
}

void add_option(CLI::App& parser, const Option& option) {
  CLI::Option* added = std::visit(
      [&]<class T>(T* target) {
        if constexpr (std::is_same_v<T, bool>) {
          return parser.add_flag(option.names, *target, option.help);
        } else if constexpr (std::is_same_v<T, int64_t>) {
          return parser.add_option(option.names, *target, option.help)
              ->type_name(option.value_name)
              ->transform(as_decimal);
        } else {
          return parser.add_option(option.names, *target, option.help)
              ->type_name(option.value_name)
              ->transform(without_protection);
        }
      },
      option.target);
  added->required(option.required);
  if (added->get_positional()) return;
  if (std::holds_alternative<std::vector<std::string>*>(option.target)) {
    // Its help would have "...", as if it took several values at once.
    added->allow_extra_args(false)->option_text(option.value_name);
  } else {
    added->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  }
}

void add_command(CLI::App& app, const Command& command) {
  CLI::App* parser = app.add_subcommand(command.name, command.summary);
  for (const Option& option : command.options) add_option(*parser, option);
  if (command.imitates_binutils) {
    for (CLI::Option* option : parser->get_options()) {
      if (option->get_expected_max() == 0) option->transform([](auto&&) { return "true"; });
    }
    parser->set_help_flag("-h,-H,--help", "Print this help message and exit");
    parser->set_version_flag("-v,-V,--version", command.name + " (unspool) " + unspool_version());
  }
  parser->positionals_at_end(command.options_come_first);
  std::string footer = "Examples:";
  for (const std::string& example : command.examples) footer += "\n  " + example;
  parser->footer(footer);
}

/// Spells out a long flag that is the beginning of just one option's name.
void complete_flag(const CLI::App& parser, std::string& argument) {
  if (!argument.starts_with("--")) return;
  const std::string given = argument.substr(2, argument.find('=') - 2);
  std::vector<std::string> matches;
  for (const CLI::Option* option : parser.get_options()) {
    const std::vector<std::string>& names = option->get_lnames();
    const auto found = std::ranges::find_if(
        names, [&](const std::string& name) { return name.starts_with(given); });
    if (found != names.end()) matches.push_back(*found);
  }
  if (matches.size() == 1) argument.replace(2, given.size(), matches.front());
}

/// Gives an option its implied value, unless one of its choices follows.
void imply_values(const Option& option, std::vector<std::string>& arguments) {
  if (option.choices.empty()) return;
  for (auto next = arguments.begin(); next != arguments.end() && *next != "--"; ++next) {
    if (*next == option.names &&
        (next + 1 == arguments.end() || std::ranges::count(option.choices, next[1]) == 0))
      *next += '=' + option.choices.front();
  }
}

int run(std::vector<std::string> arguments) {
  CLI::App app("Walks stacks and names their frames.", "unspool");
  app.set_version_flag("-V,--version", std::string("unspool ") + unspool_version());
  app.require_subcommand(0, 1);
  const std::vector<Command> commands = describe_commands();
  for (const Command& command : commands) add_command(app, command);

  app.footer("Each command has its own --help, with examples. See also: man unspool");
  if (!arguments.empty() && !arguments.front().starts_with('-') &&
      std::ranges::count(commands, arguments.front(), &Command::name) == 0) {
    throw Failure("no command is named '" + arguments.front() + "' (see --help)", exit_usage);
  }

  for (const Command& command : commands) {
    if (arguments.empty() || arguments[0] != command.name) continue;
    for (const Option& option : command.options) imply_values(option, arguments);
    if (!command.imitates_binutils) continue;
    for (std::string& argument : arguments) {
      if (argument == "--") break;
      complete_flag(*app.get_subcommand(command.name), argument);
    }
  }

  try {
    std::ranges::for_each(arguments, protect);
    std::ranges::reverse(arguments);  // CLI11 takes them from the back.
    app.parse(arguments);
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    app.exit(request, text);
    write_output([&](Writer& out) { out.text(text.str()); });
    return 0;
  } catch (const CLI::ParseError& error) {
    throw Failure(std::string(error.what()) + " (see --help)", exit_usage);
  }
  for (const Command& command : commands) {
    if (app.got_subcommand(command.name)) return command.run();
  }
  std::cerr << app.help();
  return exit_usage;
}

}  // namespace
}  // namespace unspool::cli

int main(int argc, char** argv) {
  using namespace unspool::cli;
  std::vector<std::string> arguments(argv + std::min(argc, 1), argv + argc);
  if (argc > 0 && unspool::base_name(argv[0]) == "addr2line") {
    arguments.insert(arguments.begin(), "addr2line");
  }
  fail_when_files_vanish();
  try {
    return run(std::move(arguments));
  } catch (const Failure& failure) {
    print_error(failure.what());
    return failure.status;
  } catch (const std::exception& error) {
    print_error(error.what());
    return exit_failure;
  }
}
