#include "symbolize/variables/value_type.hpp"

#include "dwarf/stack_machine.hpp"
#include "dwarf/typed_numbers.hpp"

namespace unspool::symbolize {
namespace {

using dwarf::Attribute;
using dwarf::Tag;
using Kind = ValueType::Kind;

constexpr Error too_deep{ErrorKind::too_large, "its type nests too deeply"};
/// Ends a visit early.
constexpr Error enough{ErrorKind::not_found, "enough"};
constexpr int max_depth = 16;

bool only_renames(Tag tag) {
  return tag == Tag::type_definition || tag == Tag::const_type || tag == Tag::volatile_type ||
         tag == Tag::restrict_type || tag == Tag::atomic_type;
}

void take_encoding(ValueType& type) {
  using enum dwarf::BaseEncoding;
  const dwarf::BaseEncoding encoding{type.entry[Attribute::encoding].number};
  type.is_signed = encoding == signed_integer || encoding == signed_character;
  if (encoding == boolean) type.kind = Kind::boolean;
  if (encoding == real) type.kind = Kind::real;
  if (encoding >= signed_integer && encoding <= unsigned_character) type.kind = Kind::integer;
  // The other types of one byte are mostly met as int8_t and uint8_t.
  if (encoding == unicode || type.entry.name() == "char" || type.entry.name() == "wchar_t")
    type.kind = Kind::character;
}

Result<ValueType> read_type(Entry entry, int depth);

Result<ValueType> read_inner_type(const Entry& entry, int depth) {
  if (depth == max_depth) return too_deep;
  UNSPOOL_TRY(inner, entry.follow(Attribute::type));
  return read_type(inner, depth + 1);
}

void take_dimensions(ValueType& type, int depth) {
  type.size = read_inner_type(type.entry, depth).value_or({}).size;
  size_t dimensions = 0;
  static_cast<void>(type.entry.for_each_child([&](const Entry& child) {
    ++dimensions;
    if (__builtin_mul_overflow(type.size, item_count(child), &type.size)) type.size = 0;
    return Status();
  }));
  if (dimensions == 1 && type.size != 0) type.kind = Kind::array;
}

Result<ValueType> read_type(Entry entry, int depth) {
  for (int link = 0; only_renames(entry.tag()) || entry[Attribute::signature]; ++link) {
    if (link == Entry::max_links) return too_deep;
    UNSPOOL_TRY(next,
                entry.follow(only_renames(entry.tag()) ? Attribute::type : Attribute::signature));
    entry = next;
  }
  ValueType type{.size = entry[Attribute::byte_size].number, .entry = entry};
  switch (entry.tag()) {
    case Tag::base_type:
      take_encoding(type);
      break;
    case Tag::pointer_type:
    case Tag::unspecified_type:
      return ValueType{Kind::pointer, false, sizeof(Address), entry};
    case Tag::reference_type:
    case Tag::rvalue_reference_type:
      return ValueType{Kind::reference, false, sizeof(Address), entry};
    case Tag::enumeration_type: {
      const ValueType underlying = read_inner_type(entry, depth).value_or({});
      return ValueType{Kind::enumeration, underlying.is_signed,
                       type.size != 0 ? type.size : underlying.size, entry};
    }
    case Tag::structure_type:
    case Tag::class_type:
      type.kind = Kind::record;
      break;
    case Tag::array_type:
      take_dimensions(type, depth);
      break;
    default:
      break;
  }
  return type;
}

/// Nothing if only running an expression would tell, as for a virtual base.
std::optional<uint64_t> offset_of(const Entry& member) {
  const dwarf::Value place = member[Attribute::data_member_location];
  const std::optional<Bytes> expression = member.unit().block(place);
  if (!expression) return place.number;
  ByteReader code(*expression);
  const bool adds = dwarf::Op{code.u8()} == dwarf::Op::plus_uconst;
  const uint64_t offset = code.uleb128();
  return adds && code.at_end() ? std::optional(offset) : std::nullopt;
}

void place_bit_field(const Entry& entry, Member& member) {
  const uint64_t count = entry[Attribute::bit_size].number;
  if (count == 0) return;
  uint64_t first = entry[Attribute::data_bit_offset].number;
  // Before DWARF 4 they count from the highest bit of the word that holds the field.
  if (const dwarf::Value from_top = entry[Attribute::bit_offset]) {
    const dwarf::Value word = entry[Attribute::byte_size];
    first = (word ? word.number : member.type.size) * 8 - from_top.number - count;
  }
  member.offset += first / 8;
  member.first_bit = static_cast<uint8_t>(first % 8);
  member.bit_count = static_cast<uint8_t>(count);
  if (count + member.first_bit > 64) member.type.kind = Kind::opaque;
}

Status visit_members(const Entry& record, uint64_t start, int& bases_left,
                     FunctionRef<bool(const Member&)> visit) {
  return record.for_each_child([&](const Entry& child) -> Status {
    const bool is_base = child.tag() == Tag::inheritance;
    if (!is_base && (child.tag() != Tag::member || child[Attribute::declaration])) return {};
    const std::optional<uint64_t> offset = offset_of(child);
    if (!offset) return {};
    Member member{child.name(), ValueType::of(child).value_or({}), start + *offset};
    if (!is_base) {
      place_bit_field(child, member);
      return visit(member) ? Status() : enough;
    }
    if (member.type.kind != Kind::record) return {};
    if (bases_left-- == 0) return enough;
    return visit_members(member.type.entry, member.offset, bases_left, visit);
  });
}

}  // namespace

uint64_t item_count(const Entry& dimension) {
  const dwarf::Value count = dimension[Attribute::count];
  const dwarf::Value limit = count ? count : dimension[Attribute::upper_bound];
  if (!limit || dimension.unit().block(limit) || dimension.unit().reference(limit)) return 0;
  return limit.number + (count ? 0 : 1);
}

Result<ValueType> ValueType::of(const Entry& owner) {
  return read_inner_type(owner.source_of(Attribute::type), 0);
}

Result<ValueType> ValueType::described_by(Entry type) { return read_type(type, 0); }

std::string_view ValueType::name_of(uint64_t bits) const {
  std::string_view name;
  const auto width = static_cast<unsigned>(std::clamp<uint64_t>(size, 1, 8) * 8);
  static_cast<void>(entry.for_each_child([&](const Entry& child) -> Status {
    if (child.tag() != Tag::enumerator ||
        dwarf::extend(child[Attribute::const_value].number ^ bits, width, false) != 0) {
      return {};
    }
    name = child.name();
    return enough;
  }));
  return name;
}

void for_each_member(const ValueType& record, FunctionRef<bool(const Member&)> visit) {
  int bases_left = 32;
  static_cast<void>(visit_members(record.entry, 0, bases_left, visit));
}

}  // namespace unspool::symbolize
