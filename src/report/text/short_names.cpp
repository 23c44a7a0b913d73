#include "report/text/short_names.hpp"

#include <algorithm>
#include <span>

#include "base/text.hpp"

namespace unspool::report {
namespace {

using Names = std::span<const std::string_view>;

constexpr std::string_view inline_namespaces[] = {"__cxx11::", "__1::"};

/// `basic_NAME<char>` is also called NAME.
constexpr std::string_view character_templates[] = {
    "string",       "string_view",   "ostream",       "istream",  "iostream", "streambuf",
    "stringstream", "ostringstream", "istringstream", "ofstream", "ifstream", "fstream"};

/// The templates whose last arguments are, unless the user chose others, `default_arguments`.
constexpr std::string_view templates_with_defaults[] = {
    "vector",     "deque",        "list",          "forward_list",       "map",
    "multimap",   "set",          "multiset",      "unordered_map",      "unordered_multimap",
    "unique_ptr", "basic_string", "unordered_set", "unordered_multiset", "basic_string_view"};

constexpr std::string_view default_arguments[] = {"allocator", "char_traits", "default_delete",
                                                  "less",      "hash",        "equal_to"};

bool is_one_of(std::string_view name, Names names) {
  return std::ranges::find(names, name) != names.end();
}

std::string_view take_word(std::string_view& text) {
  const std::string_view word = leading_word(text);
  text.remove_prefix(word.size());
  return word;
}

/// Takes "std::NAME" and returns NAME; takes nothing if the text starts otherwise.
std::string_view take_standard_name(std::string_view& text) {
  if (!remove_prefix(text, "std::")) return {};
  for (const std::string_view name : inline_namespaces) remove_prefix(text, name);
  return take_word(text);
}

bool skip_template_arguments(std::string_view& text) {
  if (!text.starts_with('<')) return false;
  size_t depth = 0;
  for (size_t index = 0; index < text.size(); ++index) {
    if (text[index] == '<') ++depth;
    if (text[index] == '>' && --depth == 0) {
      text.remove_prefix(index + 1);
      return true;
    }
  }
  return false;
}

/// Takes the rest of a template's arguments and its bracket, if all of them are defaults.
bool take_default_ending(std::string_view& text) {
  std::string_view rest = text;
  while (remove_prefix(rest, ", ")) {
    if (!is_one_of(take_standard_name(rest), default_arguments) || rest.starts_with("<void>") ||
        !skip_template_arguments(rest)) {
      return false;
    }
  }
  remove_prefix(rest, " ");
  if (!remove_prefix(rest, ">")) return false;
  text = rest;
  return true;
}

/// For each bracket that is open, whether default arguments may be dropped before it closes.
class OpenBrackets {
 public:
  void open(bool has_defaults) {
    if (depth_ < 64) bits_ = bits_ << 1 | uint64_t{has_defaults};
    ++depth_;
  }
  void close() {
    if (depth_ == 0) return;
    if (depth_ <= 64) bits_ >>= 1;
    --depth_;
  }
  bool has_defaults() const { return depth_ <= 64 && (bits_ & 1) != 0; }

 private:
  uint64_t bits_ = 0;
  size_t depth_ = 0;
};

void print_standard_name(Writer& out, std::string_view& text, OpenBrackets& brackets) {
  const std::string_view name = take_standard_name(text);
  out.text("std::");
  std::string_view alias = name;
  std::string_view rest = text;
  if (remove_prefix(alias, "basic_") && is_one_of(alias, character_templates) &&
      remove_prefix(rest, "<char") && take_default_ending(rest)) {
    out.text(alias);
    text = rest;
    return;
  }
  out.printable(name);
  if (is_one_of(name, templates_with_defaults) && remove_prefix(text, "<")) {
    out.character('<');
    brackets.open(true);
  }
}

}  // namespace

void print_short_name(Writer& out, std::string_view name) {
  OpenBrackets brackets;
  while (!name.empty()) {
    if (name.starts_with("std::")) {
      print_standard_name(out, name, brackets);
    } else if (const std::string_view word = take_word(name); !word.empty()) {
      out.printable(word);
    } else if (remove_prefix(name, "[abi:")) {
      take_until(name, ']');
    } else if (brackets.has_defaults() && take_default_ending(name)) {
      out.character('>');
      brackets.close();
    } else {
      const char letter = name.front();
      if (letter == '<' || letter == '(') brackets.open(false);
      if (letter == '>' || letter == ')') brackets.close();
      if (!name.starts_with(" >")) out.printable({&letter, 1});
      name.remove_prefix(1);
    }
  }
}

}  // namespace unspool::report
