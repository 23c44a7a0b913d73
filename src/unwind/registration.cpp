#include "unwind/registration.hpp"

#include <bit>

#include "unwind/regions.hpp"

namespace unspool::unwind {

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

Status visit_registration(target::Memory& memory, Address place, Address address,
                          RegistrationVisitor visit) {
  UNSPOOL_TRY(registration, read_value<Registration>(memory, place));
  return registration.range.contains(address) ? visit(registration) : dwarf::no_fde;
}

Status find_registration(target::Memory& memory, Address list, Address address,
                         RegistrationVisitor visit) {
  UNSPOOL_TRY(place, read_value<Address>(memory, list + offsetof(RegistrationList, first)));
  // A damaged list that runs in a circle comes back to the landmark.
  Address landmark = 0;
  for (size_t count = 1; place != 0 && place != landmark && count <= max_registrations; ++count) {
    if (std::has_single_bit(count)) landmark = place;
    UNSPOOL_TRY(range, read_value<AddressRange>(memory, place + offsetof(Registration, range)));
    if (range.contains(address)) {
      const Status status = visit_registration(memory, place, address, visit);
      if (!is_not_found(status)) return status;
    }
    if (!memory.read_word(place + offsetof(Registration, next), place)) return unreadable_tables;
  }
  return dwarf::no_fde;
}

}  // namespace unspool::unwind
