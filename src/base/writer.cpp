#include "base/writer.hpp"

#include <algorithm>

#include "base/system.hpp"
#include "base/text.hpp"

namespace unspool {
namespace {

struct CodePoint {
  uint32_t value;
  size_t length;  ///< 0 when the bytes are not UTF-8.
};

CodePoint decode_utf8(Bytes bytes) {
  const uint8_t lead = bytes[0];
  if (lead < 0x80) return {lead, 1};
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > bytes.size()) return {};
  uint32_t value = lead & (0x7fU >> length);
  for (const uint8_t byte : bytes.subspan(1, length - 1)) {
    if ((byte & 0xc0) != 0x80) return {};
    value = value << 6 | (byte & 0x3fU);
  }
  constexpr uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = value >= 0xd800 && value <= 0xdfff;
  if (value < smallest[length] || value > 0x10ffff || is_surrogate) return {};
  return {value, length};
}

/// Whether a terminal would act on the character, or reorder the text around it.
bool is_control(uint32_t value) {
  return value < 0x20 || (value >= 0x7f && value < 0xa0) || (value >= 0x2028 && value <= 0x202e) ||
         (value >= 0x2066 && value <= 0x2069);
}

/// Writes runs of ordinary text whole, and leaves each other character to `escape`.
template <class NeedsEscape, class Escape>
void write_escaped(Writer& out, std::string_view chars, NeedsEscape needs_escape, Escape escape) {
  size_t run = 0;
  while (run < chars.size()) {
    const CodePoint point = decode_utf8(as_bytes(drop_chars(chars, run)));
    if (point.length != 0 && !needs_escape(point.value)) {
      run += point.length;
      continue;
    }
    const size_t length = std::max<size_t>(point.length, 1);
    out.text(first_chars(chars, run));
    escape(point, as_bytes(chars).subspan(run, length));
    chars.remove_prefix(run + length);
    run = 0;
  }
  out.text(chars);
}

template <unsigned base>
Writer& write_number(Writer& out, uint64_t value, size_t min_digits) {
  char digits[20];
  size_t count = 0;
  do {
    digits[sizeof digits - ++count] = "0123456789abcdef"[value % base];
    value /= base;
  } while (count < sizeof digits && (value != 0 || count < min_digits));
  return out.text({digits + sizeof digits - count, count});
}

}  // namespace

Writer& Writer::text(std::string_view chars) {
  while (!chars.empty() && status_) {
    if (used_ == buffer_.size() && !flush()) break;
    const size_t count = std::min(chars.size(), buffer_.size() - used_);
    std::memcpy(buffer_.data() + used_, chars.data(), count);
    used_ += count;
    chars.remove_prefix(count);
  }
  return *this;
}

Writer& Writer::decimal(uint64_t value) { return write_number<10>(*this, value, 1); }

Writer& Writer::signed_decimal(int64_t value) {
  const auto bits = static_cast<uint64_t>(value);
  return value < 0 ? character('-').decimal(0 - bits) : decimal(bits);
}

Writer& Writer::hex(uint64_t value, size_t min_digits) {
  return write_number<16>(*this, value, min_digits);
}

Writer& Writer::hex_bytes(Bytes bytes) {
  for (const uint8_t byte : bytes) hex(byte, 2);
  return *this;
}

Writer& Writer::printable(std::string_view chars) {
  write_escaped(*this, chars, is_control, [this](CodePoint, Bytes bytes) {
    for (const uint8_t byte : bytes) text("\\x").hex(byte, 2);
  });
  return *this;
}

Writer& Writer::json_string(std::string_view chars) {
  const auto is_syntax = [](uint32_t value) { return value == '"' || value == '\\'; };
  character('"');
  write_escaped(
      *this, chars, [&](uint32_t value) { return is_syntax(value) || is_control(value); },
      [&](CodePoint point, Bytes bytes) {
        if (is_syntax(point.value)) {
          character('\\').text(as_text(bytes));
        } else {
          text("\\u").hex(point.length == 0 ? 0xfffd : point.value, 4);
        }
      });
  return character('"');
}

Status Writer::flush() {
  if (status_ && used_ != 0) status_ = drain({buffer_.data(), used_});
  if (status_) used_ = 0;
  return status_;
}

Status DescriptorWriter::drain(std::string_view chars) {
  return sys::write_all(descriptor_, chars);
}

void StringWriter::mark_if_cut() {
  if (fits()) return;
  constexpr std::string_view mark = "...";
  // Not in the middle of a character.
  for (used_ -= mark.size(); used_ > 0 && (buffer_[used_] & 0xc0) == 0x80;) --used_;
  status_ = {};
  text(mark);
}

Status StringWriter::drain(std::string_view /*chars*/) {
  return Error{ErrorKind::too_large, "text is too long"};
}

}  // namespace unspool
