#include "dwarf/location_lists.hpp"

#include <algorithm>

namespace unspool::dwarf {
namespace {

constexpr Error corrupt_list{ErrorKind::malformed, "corrupt location list"};

/// The split units of DWARF 4 have the first four of these.
enum class ItemKind : uint8_t {
  end_of_list,
  base_addressx,
  startx_endx,
  startx_length,
  offset_pair,
  default_location,
  base_address,
  start_end,
  start_length,
  gnu_view_pair,
};

class ListReader {
 public:
  ListReader(const Unit& unit, ByteReader in) : unit_(unit), in_(in), base_(unit.base_address) {}

  bool ok() const { return in_.ok(); }
  /// Holds the next item up to its expression, and any that set a base address before it.
  Bytes next_bytes() const { return in_.rest().first(std::min<size_t>(in_.remaining(), 1024)); }
  /// Nothing at the end of the list.
  std::optional<Location> next() {
    const bool is_new = unit_.header.encoding.version >= 5;
    const std::optional<AddressRange> range =
        is_new || unit_.is_split ? next_range(is_new) : next_pair();
    if (!range) return std::nullopt;
    return Location{in_.bytes(is_new ? in_.uleb128() : in_.u16()), range};
  }

 private:
  uint64_t direct() { return in_.sized(unit_.header.encoding.address_size); }
  uint64_t indexed() { return unit_.indexed_address(in_.uleb128()).value_or(UINT64_MAX); }

  std::optional<AddressRange> next_pair() {
    const uint64_t selects_base = UINT64_MAX >> (64 - unit_.header.encoding.address_size * 8);
    while (true) {
      const AddressRange pair{direct(), direct()};
      if (pair.start == 0 && pair.end == 0) return std::nullopt;
      if (pair.start != selects_base) return AddressRange{base_ + pair.start, base_ + pair.end};
      base_ = pair.end;
    }
  }

  std::optional<AddressRange> next_range(bool is_new) {
    using enum ItemKind;
    while (true) {
      switch (const ItemKind kind{in_.u8()}; kind) {
        case end_of_list:
          return std::nullopt;
        case base_addressx:
        case base_address:
          base_ = kind == base_address ? direct() : indexed();
          break;
        case gnu_view_pair:
          in_.uleb128();
          in_.uleb128();
          break;
        case default_location:
          return all_addresses;
        case offset_pair:
          return AddressRange{base_ + in_.uleb128(), base_ + in_.uleb128()};
        case startx_endx:
          return AddressRange{indexed(), indexed()};
        case start_end:
          return AddressRange{direct(), direct()};
        case startx_length:
        case start_length: {
          const uint64_t start = kind == start_length ? direct() : indexed();
          return AddressRange{start, start + (is_new ? in_.uleb128() : in_.u32())};
        }
        default:
          in_.fail();
      }
    }
  }

  const Unit& unit_;
  ByteReader in_;
  FileAddress base_;
};

}  // namespace

Result<Location> find_location(const Unit& unit, Bytes section, Value list, FileAddress address,
                               bool is_entry, BeforeReading before_reading) {
  uint64_t offset = list.number;
  if (list.form == Form::loclistx) {
    const size_t size = unit.header.encoding.offset_size;
    ByteReader table = unit.sections->reader(section, unit.loclists_base + offset * size);
    UNSPOOL_CHECK(before_reading(table.rest().first(std::min(size, table.remaining()))));
    offset = unit.loclists_base + table.sized(size);
    if (!table.ok()) return corrupt_list;
  }
  ListReader reader(unit, unit.sections->reader(section, offset));
  Location otherwise{{}, AddressRange()};
  while (true) {
    UNSPOOL_CHECK(before_reading(reader.next_bytes()));
    const std::optional<Location> item = reader.next();
    if (!item) break;
    UNSPOOL_CHECK(before_reading(item->expression));
    if (item->range == all_addresses) {
      otherwise.expression = item->expression;
    } else if (item->range->contains(address) || (is_entry && item->range->start == address)) {
      return *item;
    }
  }
  return reader.ok() ? Result(otherwise) : corrupt_list;
}

}  // namespace unspool::dwarf
