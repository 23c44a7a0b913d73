#include "tools/logs/log_frames.hpp"

#include <algorithm>
#include <climits>

#include "base/text.hpp"
#include "tools/hex.hpp"
#include "tools/logs/log_messages.hpp"

namespace unspool::tools {
namespace {

constexpr size_t none = std::string_view::npos;
constexpr size_t longest_symbol = size_t{16} << 10;
constexpr size_t longest_notes = 512;
constexpr size_t most_paths = 12;

std::string_view last_chars(std::string_view text, size_t count) {
  return text.substr(text.size() - std::min(count, text.size()));
}

/// Reads the inside of glibc's parentheses.
bool read_symbol_and_offset(std::string_view inside, LogFrame& frame) {
  const size_t sign = inside.find_last_of("+-");
  if (sign == none) return false;
  const std::string_view number = inside.substr(sign + 1);
  const auto offset = parse_hex(number.starts_with("0x") ? number.substr(2) : number);
  if (!offset) return false;
  frame.symbol = inside.substr(0, sign);
  frame.offset = inside[sign] == '+' ? *offset : 0 - *offset;
  return true;
}

/// `before` is what precedes "[0xADDRESS]".
LogFrame read_glibc_frame(std::string_view before, uint64_t address) {
  const LogFrame bare{.before = before, .offset = address, .address = address, .is_bare = true};
  if (!remove_suffix(before, ") ") && !remove_suffix(before, ")")) return bare;
  const std::string_view tail = last_chars(before, longest_symbol);
  const size_t open = tail.rfind('(');
  if (open == none) return bare;
  const std::string_view inside = tail.substr(open + 1);
  before.remove_suffix(inside.size() + 1);
  LogFrame frame{.before = before, .offset = address, .address = address};
  return inside.empty() || read_symbol_and_offset(inside, frame) ? frame : bare;
}

/// Sanitizers have already subtracted 1 from return addresses, where doing so again is harmless.
/// Their first frame is exact, and unlike ours has only one space after its number.
bool may_be_our_form(std::string_view before) {
  const size_t in = before.find(" in ", before.find('#'));
  return in != none && before.substr(0, in).find("#0 0x") == none;
}

void read_build_id(std::string_view text, std::string_view label, LogFrame& frame) {
  if (const size_t position = text.find(label); position != none) {
    const std::string_view digits = leading_hex_digits(text.substr(position + label.size()));
    frame.build_id = parse_build_id(digits).value_or(elf::BuildId());
  }
}

/// `before` is what precedes "+0xOFFSET)", and `after` what follows. Sets `end` within `after`.
std::optional<LogFrame> read_offset_frame(std::string_view before, uint64_t offset,
                                          std::string_view after) {
  if (before.ends_with('(') || last_chars(before, PATH_MAX).find('(') == none ||
      after.starts_with(" [0x") || after.starts_with("[0x")) {
    return std::nullopt;
  }
  LogFrame frame{.before = before, .offset = offset, .is_return_address = may_be_our_form(before)};
  const bool has_notes = frame.is_return_address && after.starts_with(" [");
  if (has_notes || after.starts_with(" (BuildId: ")) {
    frame.end = first_chars(after, longest_notes).find(has_notes ? ']' : ')') + 1;
    const std::string_view notes = after.substr(0, frame.end);
    read_build_id(notes, has_notes ? "build ID " : "BuildId: ", frame);
    frame.is_return_address =
        has_notes && notes.find("interrupted here") == none && notes.find("not a call") == none;
  }
  return frame;
}

}  // namespace

std::vector<LogFrame> find_log_frames(std::string_view line) {
  std::vector<LogFrame> frames;
  size_t start = 0;
  for (size_t at = line.find("0x", 1); at != none; at = line.find("0x", std::max(at, start) + 1)) {
    const std::string_view digits = leading_hex_digits(line.substr(at + 2));
    const std::optional<uint64_t> number = parse_hex(digits);
    const size_t close = at + 2 + digits.size();
    if (!number || close == line.size()) continue;

    const std::string_view before =
        last_chars(line.substr(start, at - 1 - start), longest_symbol + PATH_MAX);
    std::optional<LogFrame> frame;
    if (line[at - 1] == '[' && line[close] == ']') frame = read_glibc_frame(before, *number);
    if (line[at - 1] == '+' && line[close] == ')') {
      frame = read_offset_frame(before, *number, line.substr(close + 1));
    }
    // Logs put other addresses in brackets too, such as a thread's before each line.
    const bool ends_line =
        line.size() - close <= sizeof "\r\n" && line.find_first_not_of("\r\n", close + 1) == none;
    if (frame)
      frame->is_in_text = frame->is_bare && line.substr(close + 1).starts_with(' ') &&
                          !line.substr(close + 1).starts_with(name_arrow);
    if (!frame || (frame->is_bare && !ends_line && (before.empty() || before.ends_with(' '))))
      continue;
    start = frame->end += close + 1;
    frames.push_back(*frame);
  }
  return frames;
}

std::vector<std::string_view> possible_paths(std::string_view before) {
  if (before.ends_with(' ') || before.ends_with('\t')) return {};
  before = last_chars(before, PATH_MAX);
  const auto is_boundary = [](char letter) {
    return static_cast<uint8_t>(letter) <= ' ' || static_cast<uint8_t>(letter) >= 0x80 ||
           std::string_view("\"'()[]<>:;,=|").find(letter) != none;
  };
  std::vector<std::string_view> rooted;
  std::vector<std::string_view> others;
  for (size_t start = before.size(); start-- > 0 && rooted.size() < most_paths;) {
    const std::string_view path = before.substr(start);
    const bool is_rooted =
        path.starts_with('/') || path.starts_with("./") || path.starts_with("../");
    const std::string_view head = before.substr(0, start);
    // Loggers escape a newline as \n or #012, and terminals' colours end with "m".
    const bool follows_escape = head.ends_with("\\n") || head.ends_with("\\t") ||
                                head.ends_with("#012") || (is_rooted && head.ends_with("[0m"));
    if (start != 0 && !is_boundary(head.back()) && !follows_escape) continue;
    if (is_rooted) {
      rooted.push_back(path);
    } else if (others.size() < 2 && !is_boundary(path.front())) {
      others.push_back(path);
    }
  }
  rooted.insert(rooted.end(), others.begin(), others.end());
  return rooted;
}

}  // namespace unspool::tools
