#include "report/frame_lines.hpp"
#include "report/print.hpp"
#include "symbolize/this_process.hpp"
#include "target/closing_modules.hpp"

namespace unspool::report {

void print_trace(Writer& out, size_t count, FunctionRef<unwind::TraceEntry(size_t index)> entry_at,
                 unwind::StopReason stop, bool color) {
  FrameLines lines(out, color);
  uint64_t number = 0;
  for (size_t index = 0; index < count; ++index) {
    const unwind::TraceEntry entry = entry_at(index);
    target::with_local_module(entry.lookup_address(), [&](const target::LocalModule* module) {
      symbolize::this_process::frames_in(module, entry.lookup_address(),
                                         [&](const auto& /*place*/, const symbolize::Frame& frame) {
                                           lines.print_frame(number++, entry, module, frame);
                                         });
      if (index + 1 == count) lines.print_stop(stop, module);
    });
  }
  if (count == 0) lines.print_stop(stop, nullptr);
}

}  // namespace unspool::report
