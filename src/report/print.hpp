#pragma once

#include <span>

#include "base/function_ref.hpp"
#include "base/writer.hpp"
#include "report/report.hpp"
#include "report/shield.hpp"
#include "symbolize/symbolizer.hpp"

// Everything here is thread-safe, and signal-safe if the symbolizer is. Nothing flushes `out`.

namespace unspool::report {

struct TextOptions {
  bool color = false;
  /// Whether to quote the source of each crashed thread's innermost readable frames.
  bool source_lines = true;
  Shield* shield = nullptr;
};

/// Whether the descriptor is a terminal and the environment (NO_COLOR, TERM) has no objection.
bool wants_color(int descriptor);

/// These need `Symbolizer::stack_size` and 32 KiB more of stack.
void print_text(Writer& out, const Report& report, symbolize::Symbolizer& symbolizer,
                const TextOptions& options = {});
/// One line, in the format of docs/report-format.md, with names.
void print_json(Writer& out, const Report& report, symbolize::Symbolizer& symbolizer);
/// The same without names, as a crash is saved. Reads no file.
void print_raw_json(Writer& out, const Report& report);

/// Prints one trace of this process: a numbered line for each frame, inlined ones included, and
/// a last line with the reason if the walk stopped early. `entry_at` is asked for each index in
/// turn. Needs about 3 KiB of stack.
void print_trace(Writer& out, size_t count, FunctionRef<unwind::TraceEntry(size_t index)> entry_at,
                 unwind::StopReason stop = unwind::StopReason::end_of_stack, bool color = false);

}  // namespace unspool::report
