#include "cli/command.hpp"

#include <unistd.h>

#include <algorithm>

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
