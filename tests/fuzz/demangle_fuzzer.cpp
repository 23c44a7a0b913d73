#include <string>
#include <vector>

#include "report/text/abridged_names.hpp"
#include "symbolize/names/coroutine_names.hpp"
#include "symbolize/names/demangle.hpp"

using namespace unspool;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string bytes(as_text({data, size}));
  const std::string name = bytes.substr(0, bytes.find('\0'));
  ScopedArena arena;
  const std::string_view demangled = symbolize::demangle(name, arena);
  FixedString<4096> out;
  report::print_abridged_name(out, demangled, 16 + size % 128);
  report::print_bare_name(out, demangled);
  symbolize::demangle_type(name, arena);
  symbolize::without_optimizer_suffix(name);
  std::vector<char> buffer(name.size() + 1);
  symbolize::without_frame_parameters(name, buffer);
  return 0;
}
