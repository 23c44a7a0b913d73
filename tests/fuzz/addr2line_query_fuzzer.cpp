// Any bytes as a line of addr2line's input, about this program.

#include "cli/addr2line/query.hpp"
#include "symbolize/symbolizer.hpp"

using namespace unspool;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static symbolize::Symbolizer symbolizer;
  static cli::QueryParser parser(**symbolizer.open("/proc/self/exe"), "");
  static_cast<void>(parser.parse(as_text({data, size})));
  return 0;
}
