#include "report/print.hpp"
#include "report/text/frame_lines.hpp"
#include "report/text/library_folds.hpp"

namespace unspool::report {
namespace {

using EntryAt = resolve::Resolver::EntryAt;

/// `folds` may be null.
void print_lines(Writer& out, resolve::Resolver& resolver, size_t count, EntryAt entry_at,
                 const TraceOptions& options, LibraryFolds* folds) {
  FrameLines lines(out, options.style);
  if (count == 0) return lines.print_stop(options.stop, nullptr);
  uint64_t number = 0;
  size_t left = count;
  resolver.resolve(count, entry_at, [&](const resolve::ResolvedFrame& frame) {
    for_each_call(frame, [&](const resolve::ShownCall& shown) {
      const bool is_wanted = options.filter == nullptr || (*options.filter)(shown);
      const bool is_folded = folds != nullptr && folds->take(shown, is_wanted);
      if (is_wanted && !is_folded) lines.print_call(number, shown);
      ++number;
    });
    if (--left == 0) lines.print_stop(options.stop, frame.module);
    return true;
  });
}

/// Apart, so that a trace that is not folded does without this much stack.
[[gnu::noinline]] void print_folded(Writer& out, resolve::Resolver& resolver, size_t count,
                                    EntryAt entry_at, const TraceOptions& options) {
  LibraryFolds folds(out, "");
  resolver.resolve(count, entry_at, [&](const resolve::ResolvedFrame& frame) {
    for_each_call(frame, [&](const resolve::ShownCall& shown) { folds.plan(shown); });
    return true;
  });
  folds.plan_break();
  print_lines(out, resolver, count, entry_at, options, &folds);
}

}  // namespace

void print_trace(Writer& out, resolve::Resolver& resolver, size_t count, EntryAt entry_at,
                 const TraceOptions& options) {
  if (options.folds_libraries) return print_folded(out, resolver, count, entry_at, options);
  print_lines(out, resolver, count, entry_at, options, nullptr);
}

}  // namespace unspool::report
