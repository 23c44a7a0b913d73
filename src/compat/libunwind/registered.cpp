#include "compat/libunwind/registered.hpp"

#include "compat/libunwind/proc_info.hpp"

namespace unspool::libunwind {

using unwind::Registration;

static_assert(sizeof(Registration) == sizeof(unw_dyn_info_t) &&
              offsetof(Registration, index_slot) == offsetof(unw_dyn_info_t, pad) &&
              offsetof(Registration, table.entries) == offsetof(unw_dyn_info_t, u.rti.table_data));

Status describe_registered(const Registration& registration, unwind::RecordReader& records,
                           Address address, unw_proc_info_t& info) {
  if (registration.format == Registration::Format::regions) {
    clear(info);
    info.start_ip = registration.range.start;
    info.end_ip = registration.range.end;
    info.handler = registration.procedure.personality;
    info.gp = registration.global_pointer;
    info.format = UNW_INFO_FORMAT_DYNAMIC;
    return {};
  }
  UNSPOOL_TRY(table, registration.search_table());
  UNSPOOL_TRY(placed, table.find(records.memory(), records, address));
  describe(placed.fde, 0, registration.global_pointer, records.memory(), info);
  return {};
}

Status name_registered(const Registration& registration, process::Memory& memory, Address address,
                       const NameOutput& out, int& code) {
  if (registration.name == 0) return dwarf::no_fde;
  code = -UNW_ENOMEM;
  for (size_t index = 0; index < out.size && code != 0; ++index) {
    UNSPOOL_TRY(letter, unwind::read_value<char>(memory, registration.name + index));
    out.buffer[index] = index + 1 < out.size ? letter : '\0';
    if (letter == '\0') code = 0;
  }
  if (out.offset != nullptr) *out.offset = address - registration.range.start;
  return {};
}

}  // namespace unspool::libunwind
