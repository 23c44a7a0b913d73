#include "tools/logs/log_forms.hpp"

#include <climits>

#include "base/text.hpp"
#include "tools/hex.hpp"
#include "tools/logs/log_messages.hpp"

namespace unspool::tools {
namespace {

constexpr size_t none = std::string_view::npos;
constexpr std::string_view unknown_to_glog = "(unknown)";

/// Offers `read` the text before and after each `mark` until it gives an answer.
template <class Read>
auto read_around(std::string_view message, std::string_view mark, const Read& read)
    -> decltype(read(message, message)) {
  // A prefix may hold the mark too, but not often. The limit keeps the time linear.
  constexpr int most_tries = 8;
  size_t at = message.find(mark);
  for (int tries = 0; at != none && tries < most_tries; ++tries, at = message.find(mark, at + 1)) {
    if (auto answer = read(message.substr(0, at), message.substr(at + mark.size()))) return answer;
  }
  return std::nullopt;
}

/// `rest` is what follows the entry in the message.
template <class Content>
LogEntry entry_before(std::string_view rest, std::string_view message, Content content) {
  return {std::move(content), message.size() - rest.size()};
}

std::optional<uint64_t> remove_field(std::string_view& text, std::string_view label) {
  return remove_prefix(text, label) ? remove_leading_hex(text) : std::nullopt;
}

bool ends_in_word(std::string_view text) {
  return !text.empty() && !leading_word(text.substr(text.size() - 1)).empty();
}

bool can_be_module(std::string_view name) { return !name.empty() && name.size() < PATH_MAX; }

/// Reads " in NAME[OFFSET,START+SIZE]", where the name may hold brackets too.
std::optional<LogEntry> read_mapping(std::string_view message, std::string_view text,
                                     KernelFault fault) {
  remove_leading_blanks(text);
  if (!remove_prefix(text, "in ")) return std::nullopt;
  const auto read = [&](std::string_view name, std::string_view rest) -> std::optional<LogEntry> {
    std::optional<uint64_t> start = remove_leading_hex(rest);
    fault.file_offset.reset();
    if (start && rest.starts_with(','))
      fault.file_offset = std::exchange(start, remove_field(rest, ","));
    const std::optional<uint64_t> size = remove_field(rest, "+");
    if (!start || !size || !remove_prefix(rest, "]") || !can_be_module(name)) return std::nullopt;
    fault.module = unescaped(name);
    fault.mapping = {*start, *start + *size};
    // Some kernels print the next mapping for an address that is in none.
    if (!fault.mapping.contains(fault.address)) return std::nullopt;
    return entry_before(rest, message, fault);
  };
  return read_around(text, "[", read);
}

std::optional<LogEntry> read_coredump_frame(std::string_view message, std::string_view before,
                                            std::string_view after) {
  before = without_trailing_blanks(before);
  const std::optional<uint64_t> number = remove_trailing_decimal(before);
  const std::optional<uint64_t> address = remove_leading_hex(after);
  if (!number || !before.ends_with('#') || !address || !remove_prefix(after, " "))
    return std::nullopt;
  const size_t open = after.find(" (");
  if (open == none) return std::nullopt;
  const std::string_view symbol = after.substr(0, open);
  const auto read = [&](std::string_view module, std::string_view rest) -> std::optional<LogEntry> {
    const std::optional<uint64_t> offset = remove_leading_hex(rest);
    if (!offset || !remove_prefix(rest, ")") || !can_be_module(module)) return std::nullopt;
    return entry_before(rest, message,
                        CoredumpFrame{.number = *number,
                                      .address = *address,
                                      .symbol = symbol == "n/a" ? "" : unescaped(symbol),
                                      .module = module == "n/a" ? "" : unescaped(module),
                                      .offset = *offset});
  };
  return read_around(after.substr(open + 2), " + 0x", read);
}

/// `text` is "NAME with build-id ID", "NAME with build-id: ID" or "NAME from PACKAGE, build-id=ID".
std::optional<LogEntry> read_coredump_module(std::string_view message, std::string_view text) {
  const auto read = [&](std::string_view name, std::string_view rest) -> std::optional<LogEntry> {
    if (remove_suffix(name, ",") && remove_prefix(rest, "=")) {
      name = name.substr(0, name.rfind(" from "));
    } else if (!remove_suffix(name, " with") ||
               !(remove_prefix(rest, ": ") || remove_prefix(rest, " "))) {
      return std::nullopt;
    }
    const std::optional<elf::BuildId> build_id = parse_build_id(leading_hex_digits(rest));
    if (!build_id || build_id->empty() || !can_be_module(name)) return std::nullopt;
    return entry_before({}, message, CoredumpModule{unescaped(name), *build_id});
  };
  return read_around(text, " build-id", read);
}

/// Reads what follows the address: "NAME", "SIZE  NAME" or "(PATH+0xOFFSET)".
void read_glog_columns(std::string_view text, GlogFrame& frame) {
  const std::string_view first = text.substr(0, text.find(' '));
  frame.has_frame_size =
      first.find_first_not_of("0123456789") == none || (first == unknown_to_glog && first != text);
  if (frame.has_frame_size) text.remove_prefix(first.size());
  remove_leading_blanks(text);
  if (text == unknown_to_glog) return;

  const size_t plus = text.rfind("+0x");
  if (text.starts_with('(') && plus != none && can_be_module(text.substr(1, plus - 1))) {
    std::string_view rest = text.substr(plus);
    if (const auto offset = remove_field(rest, "+0x"); offset && rest == ")") {
      frame.module = unescaped(text.substr(1, plus - 1));
      frame.offset = *offset;
      return;
    }
  }
  frame.symbol = unescaped(text);
}

std::optional<GlogFrame> read_glog_frame(std::string_view before, std::string_view after) {
  const size_t size_with_address = after.size();
  const size_t padding = remove_leading_blanks(after);
  const std::optional<uint64_t> address = remove_field(after, "0x");
  const size_t width = size_with_address - after.size();
  if (!address || remove_leading_blanks(after) == 0 || after.starts_with("0x")) return std::nullopt;

  const std::string_view prefix = without_trailing_blanks(before);
  const size_t indent = before.size() - prefix.size();
  if (indent < 2 && ends_in_word(prefix)) return std::nullopt;

  GlogFrame frame{.address = *address, .is_interrupted = prefix.ends_with("PC:")};
  read_glog_columns(after, frame);
  // The address is set to the right of a column that has room for any pointer.
  constexpr size_t wide_column = sizeof "0x0123456789abcdef" - 1;
  constexpr size_t narrow_column = sizeof "0x01234567" - 1;
  frame.is_certain = frame.is_interrupted || after.starts_with(unknown_to_glog) ||
                     (width == wide_column && padding != 0) ||
                     (width == narrow_column && indent >= 4 && frame.has_frame_size);
  if (!frame.is_certain && !prefix.empty() && indent < 4) return std::nullopt;
  return frame;
}

}  // namespace

std::optional<LogEntry> read_kernel_message(std::string_view message) {
  const auto read_segfault = [&](std::string_view,
                                 std::string_view rest) -> std::optional<LogEntry> {
    if (!remove_leading_hex(rest)) return std::nullopt;
    const std::optional<uint64_t> address = remove_field(rest, " ip ");
    if (!address || !remove_field(rest, " sp ")) return std::nullopt;
    const std::optional<uint64_t> error = remove_field(rest, " error ");
    if (!error) return std::nullopt;
    constexpr uint64_t fetch_bit = 0x10;
    return read_mapping(message, rest,
                        {.address = *address, .is_failed_fetch = (*error & fetch_bit) != 0});
  };
  const auto read_trap = [&](std::string_view kind,
                             std::string_view rest) -> std::optional<LogEntry> {
    const std::optional<uint64_t> address = remove_leading_hex(rest);
    if (!address || !remove_field(rest, " sp:") || !remove_field(rest, " error:"))
      return std::nullopt;
    const bool has_run = kind.ends_with("trap int3") || kind.ends_with("trap overflow");
    return read_mapping(message, rest, {.address = *address, .is_past_instruction = has_run});
  };
  if (auto entry = read_around(message, "segfault at ", read_segfault)) return entry;
  return read_around(message, " ip:", read_trap);
}

std::optional<LogEntry> read_coredump_message(std::string_view message) {
  if (contains(message, ") of user ") && contains(message, " dumped core"))
    return entry_before({}, message, CoredumpStart());
  for (const std::string_view mark : {"Module ", "Found module "}) {
    const auto read = [&](auto, auto text) { return read_coredump_module(message, text); };
    if (auto entry = read_around(message, mark, read)) return entry;
  }
  return read_around(message, " 0x", [&](auto before, auto after) {
    return read_coredump_frame(message, before, after);
  });
}

std::optional<LogEntry> read_glog_message(std::string_view message) {
  if (contains(message, "*** Check failure stack trace"))
    return entry_before({}, message, GlogStart());
  std::optional<GlogFrame> frame = read_around(message, "@ ", read_glog_frame);
  if (!frame) return std::nullopt;
  return entry_before({}, message, std::move(*frame));
}

std::optional<LogEntry> read_boost_message(std::string_view message) {
  const auto read = [&](std::string_view before, std::string_view rest) -> std::optional<LogEntry> {
    const std::optional<uint64_t> number = remove_trailing_decimal(before);
    // Boost writes every digit of a pointer, in upper case.
    const std::string_view digits = rest.substr(0, rest.find_first_not_of("0123456789ABCDEF"));
    rest.remove_prefix(digits.size());
    if (!number || ends_in_word(before) || (digits.size() != 16 && digits.size() != 8))
      return std::nullopt;
    if (rest.empty() ? digits.size() != 16 : !remove_prefix(rest, " in ") || !can_be_module(rest))
      return std::nullopt;
    return entry_before({}, message,
                        BoostFrame{*number, parse_number(digits, 16), unescaped(rest)});
  };
  return read_around(message, "# 0x", read);
}

}  // namespace unspool::tools
