// Writes the manual page and the shells' completions under the folder given, as in /usr/share.

#include <filesystem>
#include <fstream>
#include <sstream>

#include "cli/manual/manual.hpp"

namespace unspool::cli {

bool is_positional(const Option& option) { return !option.names.starts_with('-'); }

bool is_list(const Option& option) {
  return std::holds_alternative<std::vector<std::string>*>(option.target);
}

std::vector<std::string> spellings_of(const Option& option) {
  std::vector<std::string> spellings;
  std::istringstream names(option.names);
  for (std::string name; std::getline(names, name, ',');) spellings.push_back(name);
  return spellings;
}

std::vector<Option> options_of(const Command& command) {
  std::vector<Option> options = command.options;
  if (command.imitates_binutils) options.push_back({"-v,--version", "", "Print the version"});
  options.push_back({"-h,--help", "", "Print the options and examples"});
  return options;
}

std::string replace_all(std::string text, std::string_view what, std::string_view with) {
  for (size_t at = 0; (at = text.find(what, at)) != std::string::npos; at += with.size()) {
    text.replace(at, what.size(), with);
  }
  return text;
}

namespace {

void write(const std::filesystem::path& path, const std::string& text) {
  std::filesystem::create_directories(path.parent_path());
  if (!(std::ofstream(path) << text << std::flush)) throw Failure("cannot write " + path.native());
}

}  // namespace
}  // namespace unspool::cli

int main(int argc, char** argv) {
  using namespace unspool::cli;
  if (argc != 2) return exit_usage;
  try {
    const std::filesystem::path folder = argv[1];
    const std::vector<Command> commands = describe_commands();
    write(folder / "man/man1/unspool.1", man_page(commands));
    write(folder / "bash-completion/completions/unspool", bash_completion(commands));
    write(folder / "zsh/site-functions/_unspool", zsh_completion(commands));
    write(folder / "fish/vendor_completions.d/unspool.fish", fish_completion(commands));
    return 0;
  } catch (const std::exception& error) {
    print_error(error.what());
    return exit_failure;
  }
}
