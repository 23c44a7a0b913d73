#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/command.hpp"

// The texts that the build makes from the commands' descriptions.

namespace unspool::cli {

std::string man_page(std::span<const Command> commands);
std::string bash_completion(std::span<const Command> commands);
std::string zsh_completion(std::span<const Command> commands);
std::string fish_completion(std::span<const Command> commands);

bool is_positional(const Option& option);
bool is_list(const Option& option);
/// "-e" and "--exe".
std::vector<std::string> spellings_of(const Option& option);
/// A command's options and arguments, with those that the parser adds.
std::vector<Option> options_of(const Command& command);

std::string replace_all(std::string text, std::string_view what, std::string_view with);

}  // namespace unspool::cli
