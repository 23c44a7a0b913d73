#include "dwarf/abbreviations.hpp"

#include <algorithm>

#include "base/scratch_vector.hpp"

namespace unspool::dwarf {
namespace {

constexpr Error corrupt{ErrorKind::malformed, "corrupt abbreviations in .debug_abbrev"};

bool read_abbreviation(ByteReader& in, Encoding encoding, Abbreviation& result) {
  result.tag = static_cast<Tag>(in.uleb128());
  result.has_children = in.u8() != 0;
  result.specifications = static_cast<uint32_t>(in.offset());
  size_t size = 0;
  for (size_t count = 0; count <= Abbreviations::max_attributes; ++count) {
    const Specification next = Specification::read(in);
    if (next.form == Form::none) {
      result.size = static_cast<uint16_t>(std::min<size_t>(size, Abbreviation::variable_size));
      return in.ok();
    }
    size += fixed_size(next.form, encoding).value_or(Abbreviation::variable_size);
    result.has_code |= next.attribute == Attribute::low_pc || next.attribute == Attribute::ranges;
    result.has_sibling |= next.attribute == Attribute::sibling;
    result.ends_with_sibling = next.attribute == Attribute::sibling && next.form == Form::ref4;
  }
  return false;
}

}  // namespace

Result<Abbreviations> Abbreviations::parse(Bytes table, Encoding encoding, Arena& arena) {
  ScratchVector<Abbreviation, 768> found;
  ByteReader in(table.first(std::min<size_t>(table.size(), UINT32_MAX)));
  while (const uint64_t code = in.uleb128()) {
    Abbreviation next{.code = static_cast<uint32_t>(code)};
    if (!read_abbreviation(in, encoding, next) || found.size() == max_count) return corrupt;
    if (!found.push_back(next)) return out_of_memory;
  }
  UNSPOOL_TRY(entries, arena.copy(found.span()));
  if (!std::ranges::is_sorted(entries, {}, &Abbreviation::code)) {
    std::ranges::sort(entries, {}, &Abbreviation::code);
  }
  Abbreviations result;
  result.table_ = table.first(in.offset());
  result.entries_ = entries;
  return result;
}

const Abbreviation* Abbreviations::search(uint64_t code) const {
  const auto found = std::ranges::lower_bound(entries_, code, {}, &Abbreviation::code);
  return found != entries_.end() && found->code == code ? &*found : nullptr;
}

}  // namespace unspool::dwarf
