#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#include "base/writer.hpp"

namespace unspool::tools {
struct FilePlaces;
}

namespace unspool::cli {

inline constexpr int exit_failure = 1;
inline constexpr int exit_usage = 2;

/// Ends a command: the message goes to standard error, made safe for a terminal.
class Failure : public std::runtime_error {
 public:
  explicit Failure(const std::string& message, int exit_status = exit_failure)
      : std::runtime_error(message), status(exit_status) {}

  int status;
};

/// Lends `write` a writer for standard output. Throws `Failure` if that cannot be written.
void write_output(const std::function<void(Writer&)>& write);

/// Sends what has been written so far, or fails in the same way.
void flush_output(Writer& out);

/// Prints "unspool: ..." on standard error, made safe for a terminal.
void print_error(const std::string& message);

/// Prints "unspool: warning: ..." on standard error, made safe for a terminal.
void warn(const std::string& message);

/// An option or positional argument of a command, and where its value goes.
struct Option {
  /// "-e,--exe" for an option, "FILE" for a positional argument.
  std::string names;
  /// The value's name in the help, such as "DIR"; empty for flags and positional arguments.
  std::string value_name;
  std::string help;
  /// A list takes one value each time an option is given, and all that is left if positional.
  std::variant<bool*, int64_t*, std::string*, std::vector<std::string>*> target;
  bool required = false;
  /// If there are any, the value may be left out: it is then the first of these.
  std::vector<std::string> choices = {};
};

/// A subcommand as data, from which its parser, help, manual entry and completion are made.
struct Command {
  std::string name;
  std::string summary;
  /// Sentences for the manual page; may be empty.
  std::string details = {};
  std::vector<Option> options;
  /// Whole command lines, each optionally followed by "  # what it does".
  std::vector<std::string> examples;
  /// Returns the exit status. It owns what the options point to.
  std::function<int()> run;
  /// Whether everything from the first positional argument on is positional.
  bool options_come_first = false;
  /// Whether -v prints the version, long flags may be shortened, and a flag may carry an ignored
  /// value, as in --demangle=auto.
  bool imitates_binutils = false;
};

/// Adds --debug-dir and --sysroot. `places` must live as long as the command.
void add_file_options(Command& command, tools::FilePlaces& places);
/// Adds those and --no-index.
void add_naming_options(Command& command, tools::FilePlaces& places);

/// Each command's file defines one of these at namespace scope to add itself.
struct Registration {
  explicit Registration(Command (*describe)());
};

/// All commands, by name.
std::vector<Command> describe_commands();

}  // namespace unspool::cli
