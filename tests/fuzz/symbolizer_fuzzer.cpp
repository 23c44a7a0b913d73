// Any bytes as an ELF file: its symbols, compressed sections, relocations and DWARF.

#include <cstdlib>
#include <vector>

#include "symbolize/binary.hpp"

using namespace unspool;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  symbolize::Context context({});
  symbolize::Binary binary;
  if (size == 0 || !binary.open(context, {.image = {data, size}})) return 0;

  constexpr size_t max_addresses = 48;
  std::vector<FileAddress> addresses{binary.layout().code().start, binary.address_of_offset(1)};
  binary.for_each_symbol([&](const symbolize::Symbol& symbol) {
    addresses.push_back(symbol.start + symbol.size / 2);
    return addresses.size() < max_addresses;
  });
  for (const FileAddress address : addresses) {
    static_cast<void>(binary.source_name_at(address));
    static_cast<void>(binary.calls_at(address, [](const symbolize::Call& frame) {
      for (const std::string_view text : {frame.function, frame.linkage_name, frame.file}) {
        if (std::string_view(text.data(), text.size() + 1).back() != '\0') std::abort();
      }
    }));
  }
  return 0;
}
