#include "cli/command.hpp"

#include <unistd.h>

#include <algorithm>
#include "tools/debug_files.hpp"

namespace unspool::cli {
namespace {

std::vector<Command (*)()>& registered() {
  static std::vector<Command (*)()> commands;
  return commands;
}

}  // namespace

Registration::Registration(Command (*describe)()) { registered().push_back(describe); }

std::vector<Command> describe_commands() {
  std::vector<Command> commands(registered().size());
  std::ranges::transform(registered(), commands.begin(), [](auto describe) { return describe(); });
  std::ranges::sort(commands, {}, &Command::name);
  return commands;
}

void add_file_options(Command& command, tools::FilePlaces& places) {
  command.options.push_back({"--debug-dir", "DIR",
                             "Also look for debug files here, under any name; may be repeated",
                             &places.debug_folders});
  command.options.push_back({"--sysroot", "DIR",
                             "Where the files of the system that ran the program are",
                             &places.sysroot});
}

void add_naming_options(Command& command, tools::FilePlaces& places) {
  add_file_options(command, places);
  command.options.push_back({"--no-index", "",
                             "Read the debug information even where there is an index",
                             &places.ignores_indexes});
}

void write_output(const std::function<void(Writer&)>& write) {
  std::vector<char> buffer(size_t{64} << 10);
  DescriptorWriter out(STDOUT_FILENO, buffer);
  write(out);
  flush_output(out);
}

void flush_output(Writer& out) {
  if (const Status written = out.flush(); !written) {
    throw Failure(std::string("cannot write the output: ") + written.error().message);
  }
}

void print_error(const std::string& message) {
  char buffer[1024];
  DescriptorWriter(STDERR_FILENO, buffer).text("unspool: ").printable(message).character('\n');
}

void warn(const std::string& message) { print_error("warning: " + message); }

}  // namespace unspool::cli
