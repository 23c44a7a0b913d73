// UNSPOOL_ANNOTATIONS. What is read must be read alike once it has been written again.

#include <algorithm>
#include <cstdlib>

#include "crash/annotation_list.hpp"

using namespace unspool;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  ScopedArena arena;
  const auto parse = [&](std::string_view list) {
    return crash::parse_annotation_list(list, arena, [](auto, auto) {}).value_or({});
  };
  const report::Annotations first = parse(as_text({data, size}));
  FixedString<32768> list;
  for (const auto& [key, value] : first) {
    crash::write_list_item(list, key);
    crash::write_list_item(list.character('='), value);
    list.character(',');
  }
  if (!std::ranges::equal(first, parse(list.view()))) std::abort();
  return 0;
}
