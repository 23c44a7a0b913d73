#include <cstdlib>

#include "report/text/short_names.hpp"
#include "tools/logs/log_frames.hpp"

using namespace unspool;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view line = as_text({data, size});
  FixedString<4096> out;
  size_t end = 0;
  for (const tools::LogFrame& frame : tools::find_log_frames(line)) {
    // The filter copies the text between frames by these positions.
    if (frame.end <= end || frame.end > size) std::abort();
    end = frame.end;
    for (const std::string_view path : tools::possible_paths(frame.before)) out.printable(path);
  }
  report::print_short_name(out, line);
  return 0;
}
