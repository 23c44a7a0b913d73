// Any bytes as a perf map file, which is read half written and then whole.

#include <sys/mman.h>

#include <cstdlib>

#include "base/text.hpp"
#include "symbolize/perf_map.hpp"

using namespace unspool;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const sys::File file(memfd_create("perf-map", 0));
  const std::string_view text = as_text({data, size});
  ScopedArena arena;
  symbolize::PerfMap map;
  for (const std::string_view half : {first_chars(text, size / 2), drop_chars(text, size / 2)}) {
    if (!sys::write_all(file.descriptor(), half)) std::abort();
    constexpr Address address = 0x1008;
    const auto symbol = map.find(file, address, arena);
    if (symbol && (symbol->name.empty() || address - symbol->start >= symbol->size)) std::abort();
  }
  return 0;
}
