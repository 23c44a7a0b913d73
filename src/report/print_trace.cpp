#include "process/local/unloadable_code.hpp"
#include "report/frame_lines.hpp"
#include "report/print.hpp"
#include "symbolize/this_process.hpp"

namespace unspool::report {

void print_trace(Writer& out, size_t count, FunctionRef<unwind::TraceEntry(size_t index)> entry_at,
                 unwind::StopReason stop, bool color) {
  FrameLines lines(out, color);
  uint64_t number = 0;
  for (size_t index = 0; index < count; ++index) {
    const unwind::TraceEntry entry = entry_at(index);
    symbolize::this_process::calls_at(entry.address.for_lookup(),
                                      [&](const auto& place, const symbolize::Call& frame) {
                                        lines.print_frame(number++, entry, place.module, frame);
                                      });
  }
  if (count == 0 || stop == unwind::StopReason::end_of_stack)
    return lines.print_stop(stop, nullptr);
  process::with_local_module(
      entry_at(count - 1).address.for_lookup(),
      [&](const process::Module* module) { lines.print_stop(stop, module); });
}

}  // namespace unspool::report
