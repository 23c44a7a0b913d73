#include "resolve/values/value_text.hpp"

#include <elf.h>

#include "base/real_text.hpp"
#include "base/text.hpp"
#include "dwarf/typed_numbers.hpp"

namespace unspool::resolve {

using dwarf::Contents;
using symbolize::Member;
using symbolize::ValueType;
using Kind = ValueType::Kind;

namespace {

bool is_text_item(const ValueType& type) { return type.kind == Kind::character && type.size == 1; }

void print_escaped(Writer& out, std::string_view text, char quote) {
  constexpr std::string_view special("\n\t\r\0\\", 5);
  while (!text.empty()) {
    const size_t plain = std::min({text.find_first_of(special), text.find(quote), text.size()});
    out.printable(first_chars(text, plain));
    if (plain == text.size()) break;
    out.character('\\').character(text[plain] == quote ? quote
                                                       : "ntr0\\"[special.find(text[plain])]);
    text = drop_chars(text, plain + 1);
  }
}

}  // namespace

/// clang leaves the members of the library's strings out of a program's DWARF, so they go by name.
struct ValueText::StringLayout {
  enum class Storage : uint8_t {
    /// It has no buffer of its own.
    view,
    /// libstdc++: a short text follows the size, and the pointer points there.
    after_size,
    /// libc++: the lowest bit tells a long text from one that starts at the second byte.
    by_lowest_bit,
  };

  std::string_view scope;
  std::string_view name_start;
  Storage storage;
  /// Which of its words these are.
  uint8_t pointer;
  uint8_t size;
};

const ValueText::StringLayout* ValueText::string_layout_of(const ValueType& type) {
  using enum StringLayout::Storage;
  static constexpr StringLayout layouts[] = {{"__cxx11", "basic_string<char,", after_size, 0, 1},
                                             {"std", "basic_string_view<char,", view, 1, 0},
                                             {"__1", "basic_string<char,", by_lowest_bit, 2, 1},
                                             {"__1", "basic_string_view<char,", view, 0, 1}};
  if (type.kind != Kind::record) return nullptr;
  const std::string_view name = type.entry.source_of(dwarf::Attribute::name).name();
  for (const StringLayout& layout : layouts) {
    if (name.starts_with(layout.name_start) && type.entry.scope_name() == layout.scope)
      return &layout;
  }
  return nullptr;
}

Status ValueText::print(const ValueType& type, const Contents& contents) {
  return print_part({contents, {.type = type}});
}

Status ValueText::print_part(const Part& part) {
  const ValueType& type = part.member.type;
  if (type.is_scalar()) return print_scalar(part);
  UNSPOOL_CHECK(part.contents.is_known_in_part());
  if (looks_inside_) {
    if (const StringLayout* layout = string_layout_of(type)) return print_string(part, *layout);
    if (type.kind == Kind::array && is_text_item(ValueType::of(type.entry).value_or({})))
      return print_text(part.contents, part.member.offset, type.size, true);
  }
  if (!looks_inside_ || part.depth > 0 || type.kind == Kind::opaque || type.size == 0) {
    out_.text("{...}");
  } else if (type.kind == Kind::record) {
    print_record(part);
  } else {
    print_array(part);
  }
  return {};
}

void ValueText::print_inner_part(const Part& whole, Member member) {
  member.offset += whole.member.offset;
  if (const Status status = print_part({whole.contents, member, whole.depth + 1}); !status)
    out_.character('<').text(status.error().message).character('>');
}

Status ValueText::print_scalar(const Part& part) {
  const Member& member = part.member;
  const ValueType& type = member.type;
  uint64_t words[2] = {};
  const uint64_t bits = member.bit_count != 0 ? member.bit_count : type.size * 8;
  if (type.size == 0 && type.entry.name() == "()") {
    out_.text("()");
    return {};
  }
  if (type.size == 0 || type.size > sizeof words)
    return Error{ErrorKind::unsupported, "its type has an odd size"};
  const std::span bytes(reinterpret_cast<uint8_t*>(words), (member.first_bit + bits + 7) / 8);
  UNSPOOL_CHECK(part.contents.read(inputs_, member.offset, bytes));
  if (type.kind == Kind::real) {
    print_real(type, bytes);
  } else if (type.kind == Kind::pointer || type.kind == Kind::reference) {
    print_pointer(part, words[0]);
  } else if (bits > 64) {
    print_integer(type, words[0], words[1]);
  } else {
    const uint64_t number =
        dwarf::extend(words[0] >> member.first_bit, static_cast<unsigned>(bits), type.is_signed);
    print_integer(type, number, type.is_signed ? 0 - (number >> 63) : 0);
  }
  return {};
}

void ValueText::print_integer(const ValueType& type, uint64_t low, uint64_t high) {
  const std::string_view name = type.kind == Kind::enumeration ? type.name_of(low) : "";
  if (!name.empty()) {
    out_.printable(name);
  } else if (type.kind == Kind::boolean && low <= 1) {
    out_.text(low == 1 ? "true" : "false");
  } else if (type.kind == Kind::character && (type.size == 1 || low < 0x80)) {
    const auto letter = static_cast<char>(low);
    print_escaped(out_.character('\''), {&letter, 1}, '\'');
    out_.character('\'');
  } else if (high == 0) {
    out_.decimal(low);
  } else if (type.is_signed && high == UINT64_MAX && low >> 63 != 0) {
    out_.signed_decimal(static_cast<int64_t>(low));
  } else if (type.is_signed && high >> 63 != 0) {
    out_.text("-0x").hex(~high + (low == 0 ? 1 : 0)).hex(0 - low, 16);
  } else {
    out_.text("0x").hex(high).hex(low, 16);
  }
}

void ValueText::print_real(const ValueType& type, Bytes bytes) {
  const std::string_view name = type.entry.name();
  RealFormat format = bytes.size() == 4 ? binary32 : bytes.size() == 8 ? binary64 : binary128;
  if (bytes.size() == 2) format = name.find("bf16") != name.npos ? bfloat16 : binary16;
  if (bytes.size() > 8 && architecture_.elf_machine == EM_X86_64 && !name.ends_with("128"))
    format = x87_extended;
  unspool::print_real(out_, bytes, format);
}

void ValueText::print_pointer(const Part& part, Address address) {
  const bool is_followed = looks_inside_ && address != 0 && !part.is_pointed_to;
  const ValueType target =
      is_followed ? ValueType::of(part.member.type.entry).value_or({}) : ValueType();
  const bool is_reference = part.member.type.kind == Kind::reference;
  const Contents contents = Contents::at(address);
  if (is_text_item(target) && !is_reference && print_text(contents, 0, UINT64_MAX, true)) return;
  const StringLayout* layout = string_layout_of(target);
  if (layout != nullptr && print_string({contents, {.type = target}}, *layout)) return;

  out_.text("0x").hex(address);
  if (const std::string_view symbol = symbol_at_(address); !symbol.empty())
    out_.text(" <").text(symbol).character('>');
  // A pointer to a scalar mostly leads into an array, and need not be meant for reading.
  const bool is_shown = target.kind == Kind::record || (is_reference && target.is_scalar());
  uint8_t first = 0;
  if (part.depth > 0 || !is_shown || layout != nullptr || target.size == 0 ||
      !inputs_.read_memory(address, {&first, 1})) {
    return;
  }
  out_.text(" -> ");
  if (!print_part({contents, {.type = target}, 0, true})) out_.character('?');
}

void ValueText::print_record(const Part& part) {
  size_t count = 0;
  out_.character('{');
  for_each_member(part.member.type, [&](const Member& member) {
    if (member.name.starts_with("_vptr")) return true;
    out_.text(count == 0 ? "" : ", ");
    if (++count > max_members) {
      out_.text("...");
      return false;
    }
    if (!member.name.empty())
      out_.printable(first_chars(member.name, max_string_size)).character('=');
    print_inner_part(part, member);
    return true;
  });
  // An enum of Rust has its contents in variants. An empty struct has one byte at most.
  out_.text(count == 0 && part.member.type.size > 1 ? "...}" : "}");
}

void ValueText::print_array(const Part& part) {
  const ValueType item = ValueType::of(part.member.type.entry).value_or({});
  const uint64_t count = item.size != 0 ? part.member.type.size / item.size : 0;
  const uint64_t shown = item.is_scalar() ? std::min<uint64_t>(count, max_items) : 0;
  out_.character('[');
  for (uint64_t index = 0; index < shown; ++index) {
    print_inner_part(part, {.type = item, .offset = index * item.size});
    if (index + 1 < count) out_.text(", ");
  }
  out_.text(shown < count ? "...]" : "]");
}

Status ValueText::print_string(const Part& part, const StringLayout& layout) {
  using enum StringLayout::Storage;
  constexpr Error invalid{ErrorKind::malformed, "not a valid string"};
  constexpr uint64_t largest_size = uint64_t{1} << 40;
  const uint64_t offset = part.member.offset;
  uint64_t words[3] = {};
  UNSPOOL_CHECK(part.contents.read(
      inputs_, offset, {reinterpret_cast<uint8_t*>(words), layout.storage == view ? 16U : 24U}));
  if (layout.storage == by_lowest_bit && words[0] % 2 == 0) {
    const uint64_t size = (words[0] & 0xff) / 2;
    return size < sizeof words - 1 ? print_text(part.contents, offset + 1, size, false) : invalid;
  }
  const Address text = words[layout.pointer];
  uint64_t capacity = layout.storage == by_lowest_bit ? words[0] : largest_size;
  if (layout.storage == after_size)
    capacity = part.contents.address() == text - offset - 16 ? 15 : words[2];
  if (words[layout.size] > capacity || capacity > largest_size) return invalid;
  return print_text(Contents::at(text), 0, words[layout.size], false);
}

Status ValueText::print_text(const Contents& contents, uint64_t offset, uint64_t size,
                             bool is_terminated) {
  // One more, to see whether it ends there.
  uint8_t buffer[max_string_size + 1];
  const size_t wanted = std::min<uint64_t>(size, sizeof buffer);
  std::string_view text;
  while (text.size() < wanted && (!is_terminated || text.find('\0') == text.npos)) {
    // In aligned steps, since the memory may end with the text.
    constexpr size_t step = 8;
    const size_t done = text.size();
    const size_t count =
        std::min(wanted - done, step - (contents.address().value_or(0) + offset + done) % step);
    const Status status = contents.read(inputs_, offset + done, {buffer + done, count});
    if (!status && done == 0) return status;
    if (!status) break;
    text = as_text({buffer, done + count});
  }
  if (const size_t end = text.find('\0'); is_terminated && end != text.npos) size = end;
  text = first_chars(text, std::min<uint64_t>(size, max_string_size));
  print_escaped(out_.character('"'), text, '"');
  out_.text(text.size() < size ? "\"..." : "\"");
  return {};
}

}  // namespace unspool::resolve
