#include "tools/logs/logged_names.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "report/text/abridged_names.hpp"
#include "tools/logs/log_messages.hpp"

namespace unspool::tools {
namespace {

constexpr size_t most_names = 1024;
constexpr size_t longest_name = 4096;

/// What a C++ symbol of that name must hold, such as "4shop" and "3add"; empty if unknown.
std::vector<std::string> mangled_parts(std::string_view name) {
  FixedString<1024> bare;
  report::print_bare_name(bare, name);
  std::string_view rest = bare.view();
  // Symbols abbreviate the standard library's names and operators, and a cut name is no word.
  if (rest.starts_with("std::") || contains(rest, "operator") || rest.ends_with("...")) return {};
  std::vector<std::string> parts;
  do {
    while (remove_prefix(rest, "(anonymous namespace)::")) continue;
    remove_prefix(rest, "~");
    const std::string_view word = leading_word(rest);
    if (word.empty()) return {};
    parts.push_back(std::to_string(word.size()).append(word));
    rest.remove_prefix(word.size());
  } while (remove_prefix(rest, "::"));
  // A compiler's suffix, such as ".cold", or a version.
  if (!rest.empty() && !rest.starts_with('.') && !rest.starts_with('@')) return {};
  return parts;
}

std::string_view without_version(std::string_view symbol) { return take_until(symbol, '@'); }

}  // namespace

const LoggedNames::Functions* LoggedNames::functions_called(symbolize::Binary& binary,
                                                            const std::string& name) {
  if (name.size() > longest_name) return nullptr;
  const std::vector<std::string> parts = mangled_parts(name);
  if (parts.empty()) return nullptr;
  if (known_.size() == most_names) known_.clear();
  const auto [entry, is_new] = known_.try_emplace({&binary, name});
  Functions& functions = entry->second;
  if (!is_new) return &functions;
  const std::string_view plain = without_version(name);
  binary.for_each_symbol([&](const symbolize::Symbol& symbol) {
    const auto holds = [&](const std::string& part) { return contains(symbol.name, part); };
    if (without_version(symbol.name) == plain ||
        (symbol.name.starts_with('_') && std::ranges::all_of(parts, holds)))
      functions.push_back({symbol.start, symbol.start + symbol.size});
    return true;
  });
  return &functions;
}

bool is_in_any(const LoggedNames::Functions& functions, FileAddress address) {
  return std::ranges::any_of(functions, [&](AddressRange function) {
    return address - function.start <= function.size();
  });
}

}  // namespace unspool::tools
