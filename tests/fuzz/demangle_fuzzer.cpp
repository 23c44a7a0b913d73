#include <string>
#include <vector>

#include "symbolize/names/coroutine_names.hpp"
#include "symbolize/names/demangle.hpp"

using namespace unspool;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string bytes(as_text({data, size}));
  const std::string name = bytes.substr(0, bytes.find('\0'));
  ScopedArena arena;
  symbolize::demangle(name, arena);
  symbolize::demangle_type(name, arena);
  symbolize::without_optimizer_suffix(name);
  std::vector<char> buffer(name.size() + 1);
  symbolize::without_frame_parameters(name, buffer);
  return 0;
}
