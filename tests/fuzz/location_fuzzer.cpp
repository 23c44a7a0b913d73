// Any bytes as a location, and as a list of them in each format.

#include "../dwarf/literal_inputs.hpp"
#include "dwarf/location_lists.hpp"

using namespace unspool;

namespace {

void read_all_of(Bytes location) {
  dwarf::LiteralInputs inputs;
  const dwarf::Contents contents = dwarf::locate(location, inputs);
  for (uint64_t offset = 0; offset <= dwarf::Contents::capacity; offset += 7) {
    uint8_t bytes[3];
    if (contents.read(inputs, offset, bytes) && !contents.is_known_in_part()) __builtin_trap();
  }
  static_cast<void>(dwarf::compute(location, inputs));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const Bytes input(data, size);
  read_all_of(input);
  const dwarf::DebugSections sections{.addr = input};
  for (const uint16_t version : {uint16_t{4}, uint16_t{5}}) {
    for (const bool is_split : {false, true}) {
      const dwarf::Unit unit{
          .sections = &sections, .header = {.encoding = {version, 8}}, .is_split = is_split};
      const dwarf::Value list{
          is_split && version == 5 ? dwarf::Form::loclistx : dwarf::Form::sec_offset, 0};
      read_all_of(dwarf::find_location(unit, input, list, 2).value_or({}).expression);
    }
  }
  return 0;
}
