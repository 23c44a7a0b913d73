#include "report/print.hpp"
#include "report/text/frame_lines.hpp"

namespace unspool::report {

void print_trace(Writer& out, resolve::Resolver& resolver, size_t count,
                 FunctionRef<unwind::TraceEntry(size_t index)> entry_at, unwind::StopReason stop,
                 bool color) {
  FrameLines lines(out, color);
  if (count == 0) return lines.print_stop(stop, nullptr);
  uint64_t number = 0;
  size_t left = count;
  resolver.resolve(count, entry_at, [&](const resolve::ResolvedFrame& frame) {
    for_each_call(frame,
                  [&](const resolve::ShownCall& shown) { lines.print_call(number++, shown); });
    if (--left == 0) lines.print_stop(stop, frame.module);
    return true;
  });
}

}  // namespace unspool::report
