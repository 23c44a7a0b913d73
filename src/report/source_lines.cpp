#include "report/source_lines.hpp"

#include <algorithm>

#include "base/mapped_file.hpp"
#include "base/text.hpp"

namespace unspool::report {
namespace {

constexpr size_t longest_quote = 160;

size_t digit_count(uint32_t number) { return number < 10 ? 1 : 1 + digit_count(number / 10); }

void print_line(Writer& out, std::string_view marker, size_t width, uint32_t number,
                std::string_view text) {
  if (text.ends_with('\r')) text.remove_suffix(1);
  out.text("        ").text(marker).text(digit_count(number) < width ? " " : "").decimal(number);
  out.text(text.empty() ? " |" : " | ");
  std::string_view shown = first_chars(text, longest_quote);
  const bool is_cut = shown.size() < text.size();
  while (!shown.empty()) {
    out.printable(take_until(shown, '\t'));
    if (!shown.empty()) out.text("    ");
  }
  out.text(is_cut ? "...\n" : "\n");
}

}  // namespace

Status print_source_lines(Writer& out, const char* path, uint32_t line) {
  UNSPOOL_TRY(file, MappedFile::open(path));
  std::string_view rest = as_text(file.bytes());
  std::string_view before;
  for (uint32_t number = 1; number < line && !rest.empty(); ++number) {
    before = take_until(rest, '\n');
  }
  if (line == 0 || rest.empty()) return Error{ErrorKind::not_found, "no such line"};
  const size_t width = digit_count(line);
  if (line > 1) print_line(out, "  ", width, line - 1, before);
  print_line(out, "> ", width, line, take_until(rest, '\n'));
  return {};
}

}  // namespace unspool::report
