#include <cstdlib>

#include "report/text/short_names.hpp"
#include "tools/logs/log_entries.hpp"

using namespace unspool;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view line = as_text({data, size});
  FixedString<4096> out;
  size_t end = 0;
  for (const tools::LogEntry& entry : tools::find_log_entries(line)) {
    // The filter copies the text between frames by these positions.
    if (entry.end <= end || entry.end > size) std::abort();
    end = entry.end;
    const auto* frame = std::get_if<tools::LogFrame>(&entry.content);
    if (frame == nullptr) continue;
    for (const std::string_view path : tools::possible_paths(frame->before)) out.printable(path);
  }
  report::print_short_name(out, line);
  return 0;
}
