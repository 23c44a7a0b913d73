#pragma once

#include <span>

#include "base/function_ref.hpp"
#include "base/writer.hpp"
#include "report/report.hpp"
#include "report/text/frame_lines.hpp"

// Prints reports and traces, as text or JSON. Everything here is thread-safe, and signal-safe if
// the resolver is. Nothing flushes `out`.

namespace unspool::report {

struct TextOptions {
  bool color = false;
  /// Whether to show every frame and whole names, on lines of any length.
  bool is_full = false;
  /// Ends the line that stands for folded frames.
  std::string_view unfolding_hint = "--full shows them";
  /// Whether to quote the source of each crashed thread.
  bool source_lines = true;
  /// For reading source files.
  RunGuarded run_guarded = run_unguarded;
  bool registers = true;
};

using CallFilter = FunctionRef<bool(const resolve::ShownCall&)>;

struct TraceOptions {
  /// Why the walk ended.
  unwind::StopReason stop = unwind::StopReason::end_of_stack;
  LineStyle style = {};
  bool folds_libraries = false;
  /// Is asked once about each call, in order, whether to print it. May be null.
  const CallFilter* filter = nullptr;
};

/// Whether the descriptor is a terminal and the environment (NO_COLOR, TERM) has no objection.
bool wants_color(int descriptor);

/// These print a whole report, and need 32 KiB of stack besides the resolver's.
void print_text(Writer& out, const Report& report, resolve::Resolver& resolver,
                const TextOptions& options = {});
/// One line, in the format of docs/report-format.md, with names.
void print_json(Writer& out, const Report& report, resolve::Resolver& resolver);
/// The same without names, as a crash is saved. Reads no file.
void print_raw_json(Writer& out, const Report& report);

/// Prints one trace by itself: a numbered line for each call, inlined ones included, and a last
/// line with the reason if the walk stopped early. Needs little stack besides the resolver's.
void print_trace(Writer& out, resolve::Resolver& resolver, size_t count,
                 resolve::Resolver::EntryAt entry_at, const TraceOptions& options = {});

}  // namespace unspool::report
