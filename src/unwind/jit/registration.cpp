#include "unwind/jit/registration.hpp"

#include <cstring>

#include "unwind/jit/regions.hpp"

namespace unspool::unwind {
namespace {

constexpr size_t short_size = sizeof(Registration) - sizeof(Address);

bool may_be_pointer(uint64_t word) { return word >= 0x10000 && word < uint64_t{1} << 56; }

/// Finishes a registration of which `short_size` bytes have been copied. `read_last` gives the word
/// after those, or 0; a short one with a table never asks for it.
void complete(Registration& copy, FunctionRef<Address()> read_last) {
  // The union's fields as a short one has them.
  const Address name = copy.load_offset;
  const Registration::Table fields{copy.name, copy.table.base, copy.table.count};
  bool is_short = false;
  if (copy.format != Registration::Format::regions) {
    // A table has fewer entries than either of its addresses is large.
    is_short = fields.count != 0 && fields.count < fields.entries && may_be_pointer(fields.entries);
  } else if (static_cast<uint32_t>(fields.entries) > UINT8_MAX) {
    // No flags are so large: it is the address of the first region.
    is_short = true;
  } else {
    is_short = may_be_pointer(name) && fields.base == 0 && !may_be_pointer(read_last());
  }
  if (is_short) {
    copy.name = name;
    copy.table = fields;
  } else {
    copy.table.entries = read_last();
  }
}

}  // namespace

Status Registration::read(process::Memory& memory, Address place) {
  if (!memory.read(place, {reinterpret_cast<uint8_t*>(this), short_size})) return unreadable_tables;
  complete(*this, [&] { return read_value<Address>(memory, place + short_size).value_or(0); });
  return {};
}

Registration Registration::copy_of(const void* description) {
  Registration copy{};
  std::memcpy(static_cast<void*>(&copy), description, short_size);
  complete(copy, [&] { return load<Address>(to_pointer(to_address(description) + short_size)); });
  return copy;
}

Result<SearchTable> Registration::search_table() const {
  switch (format) {
    case Format::table:
    case Format::remote_table:
      return SearchTable{table.entries, table.count, table.base, table.base};
    case Format::start_relative_table:
      return SearchTable{table.entries, table.count, range.start, table.base};
    default:
      return Error{ErrorKind::bad_version, "unknown format of registered unwind information"};
  }
}

Status Registration::find_row(const arch::Architecture& architecture, RecordReader& records,
                              Address address, FoundRow& found) const {
  found.lifetime = Lifetime::this_step;
  if (format == Format::regions) {
    if (procedure.first_region == 0) return dwarf::no_fde;
    found.function = range;
    return row_from_regions(architecture, records.memory(), procedure.first_region, range, address,
                            found.row);
  }
  UNSPOOL_TRY(sorted, search_table());
  UNSPOOL_TRY(placed, sorted.find(records.memory(), records, address));
  return found.assign(placed.fde, address);
}

Status visit_registration(process::Memory& memory, Address place, Address address,
                          RegistrationVisitor visit) {
  Registration registration{};
  UNSPOOL_CHECK(registration.read(memory, place));
  return registration.range.contains(address) ? visit(registration) : dwarf::no_fde;
}

Status find_registration(process::Memory& memory, Address list, Address address,
                         RegistrationVisitor visit) {
  return for_each_registration(memory, list, [&](Address place, AddressRange range) -> Status {
    return range.contains(address) ? visit_registration(memory, place, address, visit)
                                   : dwarf::no_fde;
  });
}

}  // namespace unspool::unwind
