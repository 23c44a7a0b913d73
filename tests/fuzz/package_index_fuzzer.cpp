// Eight bytes of unit ID, then a .debug_cu_index.

#include "dwarf/package_index.hpp"

using namespace unspool;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  ByteReader in({data, size});
  const uint64_t id = in.u64();
  const Bytes rest = in.rest();
  static_cast<void>(dwarf::find_in_package(
      {.info = rest, .abbrev = rest, .cu_index = rest, .rnglists = rest, .str_offsets = rest}, id));
  return 0;
}
