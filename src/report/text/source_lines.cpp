#include "report/text/source_lines.hpp"

#include <algorithm>

#include "base/mapped_file.hpp"
#include "base/text.hpp"

namespace unspool::report {
namespace {

constexpr size_t longest_quote = 160;
constexpr size_t max_file_size = size_t{256} << 20;
constexpr std::string_view indent = "        ";

size_t digit_count(uint32_t number) { return number < 10 ? 1 : 1 + digit_count(number / 10); }

void print_line(Writer& out, std::string_view marker, size_t width, uint32_t number,
                std::string_view text) {
  if (text.ends_with('\r')) text.remove_suffix(1);
  out.text(indent).text(marker).text(digit_count(number) < width ? " " : "").decimal(number);
  out.text(text.empty() ? " |" : " | ");
  std::string_view shown = first_chars(text, longest_quote);
  const bool is_cut = shown.size() < text.size();
  while (!shown.empty()) {
    out.printable(take_until(shown, '\t'));
    if (!shown.empty()) out.text("    ");
  }
  out.text(is_cut ? "...\n" : "\n");
}

bool has_checksum(Bytes contents, const Md5& recorded) {
  const Md5 actual = md5_of(contents);
  // The GNU assembler stores it as a number, and so backwards.
  return actual == recorded || std::equal(actual.rbegin(), actual.rend(), recorded.begin());
}

}  // namespace

Status print_source_lines(Writer& out, const symbolize::Call& call) {
  UNSPOOL_TRY(file, MappedFile::open(call.file.data()));
  if (file.bytes().size() > max_file_size) return Error{ErrorKind::too_large, "too large to quote"};
  if (call.file_checksum != nullptr && !has_checksum(file.bytes(), *call.file_checksum)) {
    out.text(indent).text("(the source file has changed since it was compiled)\n");
    return {};
  }
  const uint32_t line = call.line;
  std::string_view rest = as_text(file.bytes());
  std::string_view before;
  for (uint32_t number = 1; number < line && !rest.empty(); ++number) {
    before = take_until(rest, '\n');
  }
  if (line == 0 || rest.empty()) return Error{ErrorKind::not_found, "no such line"};
  if (call.file_checksum == nullptr && file.modified() > call.built)
    out.text(indent).text("(the source file is newer than the binary, and may have changed)\n");
  const size_t width = digit_count(line);
  if (line > 1) print_line(out, "  ", width, line - 1, before);
  print_line(out, "> ", width, line, take_until(rest, '\n'));
  return {};
}

}  // namespace unspool::report
