#include <string>

#include "symbolize/demangle.hpp"

using namespace unspool;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string bytes(as_text({data, size}));
  const std::string name = bytes.substr(0, bytes.find('\0'));
  ScopedArena arena;
  symbolize::demangle(name, arena);
  symbolize::demangle_type(name, arena);
  return 0;
}
