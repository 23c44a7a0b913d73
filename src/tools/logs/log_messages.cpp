#include "tools/logs/log_messages.hpp"

#include "base/text.hpp"
#include "tools/hex.hpp"

namespace unspool::tools {
namespace {

constexpr std::string_view blanks = " \t";
constexpr std::string_view no_break_space = "\xc2\xa0";

struct Escape {
  std::string_view text;
  char letter;
};

/// Docker escapes the first three, and some collectors the last.
constexpr Escape escapes[] = {{"\\u003c", '<'}, {"\\u003e", '>'}, {"\\u0026", '&'}, {"\\/", '/'}};

const Escape* leading_escape(std::string_view text) {
  for (const Escape& escape : escapes) {
    if (text.starts_with(escape.text)) return &escape;
  }
  return nullptr;
}

/// Of the separator that the text starts with; 0 if there is none.
size_t separator_size(std::string_view text) {
  switch (text.front()) {
    case '\\':
      return leading_escape(text) != nullptr ? 0 : 2;
    case '#':  // As syslog escapes the two line endings.
      return text.starts_with("#012") || text.starts_with("#015") ? 4 : 0;
    case ' ':
      return text.starts_with(name_arrow) ? name_arrow.size() : 0;
    case '"':
      return 1;
    case '\t':
      return 0;
    default:
      return static_cast<uint8_t>(text.front()) < ' ' ? 1 : 0;
  }
}

}  // namespace

void for_each_message(std::string_view line, FunctionRef<void(std::string_view)> visit) {
  while (!line.empty()) {
    size_t size = 0;
    size_t separator = 0;
    for (; size < line.size(); ++size) {
      separator = separator_size(line.substr(size));
      if (separator != 0) break;
    }
    if (size != 0) visit(without_trailing_blanks(line.substr(0, size)));
    line = drop_chars(line, size + separator);
  }
}

std::string with_plain_spaces(std::string_view line) {
  std::string plain;
  while (true) {
    const std::string_view part = first_chars(line, line.find(no_break_space));
    plain += part;
    if (part.size() == line.size()) return plain;
    plain += ' ';
    line.remove_prefix(part.size() + no_break_space.size());
  }
}

std::string_view original_start(std::string_view line, size_t size) {
  size_t end = 0;
  for (; size > 0; --size)
    end += drop_chars(line, end).starts_with(no_break_space) ? no_break_space.size() : 1;
  return first_chars(line, end);
}

std::string unescaped(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const Escape* escape = leading_escape(text);
    plain += escape != nullptr ? escape->letter : text.front();
    text.remove_prefix(escape != nullptr ? escape->text.size() : 1);
  }
  return plain;
}

std::string_view without_trailing_blanks(std::string_view text) {
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

size_t remove_leading_blanks(std::string_view& text) {
  const size_t count = std::min(text.size(), text.find_first_not_of(blanks));
  text.remove_prefix(count);
  return count;
}

std::optional<uint64_t> remove_leading_hex(std::string_view& text) {
  const std::string_view digits = leading_hex_digits(text);
  const std::optional<uint64_t> number = parse_hex(digits);
  if (number) text.remove_prefix(digits.size());
  return number;
}

std::optional<uint64_t> remove_trailing_decimal(std::string_view& text) {
  const std::string_view digits = text.substr(text.find_last_not_of("0123456789") + 1);
  if (digits.empty()) return std::nullopt;
  text.remove_suffix(digits.size());
  return parse_number(digits, 10);
}

std::string_view leading_hex_digits(std::string_view text) {
  text = first_chars(text, 256);
  return first_chars(text, text.find_first_not_of("0123456789abcdefABCDEF"));
}

}  // namespace unspool::tools
