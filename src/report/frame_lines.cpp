#include "report/frame_lines.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "report/short_names.hpp"

namespace unspool::report {

Styled::Styled(Writer& out, bool color, Style style) : out_(out), color_(color) {
  static constexpr const char* codes[] = {"1;31", "1", "33", "32", "2"};
  if (color_) out_.text("\033[").text(codes[static_cast<size_t>(style)]).character('m');
}

Styled::~Styled() {
  if (color_) out_.text("\033[0m");
}

void FrameLines::print_frame(uint64_t number, const unwind::TraceEntry& entry,
                             const process::Module* module, const symbolize::Call& frame) {
  out_.text("  #").decimal(number).text(number < 10 ? "  " : " ");
  Styled(out_, color_, Style::faint)->text("0x").hex(entry.address.value);
  out_.text(" in ");
  print_short_name(*Styled(out_, color_, Style::function),
                   frame.function.empty() ? "??" : frame.function);
  if (!frame.file.empty()) {
    out_.text(" at ");
    const Styled place(out_, color_, Style::place);
    place->printable(frame.file);
    if (frame.line != 0) place->character(':').decimal(frame.line);
  } else if (module != nullptr) {
    out_.text(" (").printable(module->path).text("+0x").hex(module->to_file(entry.address.value));
    out_.character(')');
  }
  print_notes(entry, module, frame);
  out_.character('\n');
}

void FrameLines::print_notes(const unwind::TraceEntry& entry, const process::Module* module,
                             const symbolize::Call& frame) {
  bool any = false;
  const auto note = [&]() -> Writer& { return out_.text(std::exchange(any, true) ? "; " : " ["); };
  if (frame.inlined) note().text("inlined");
  if (entry.guessed) note().text("guessed");
  if (entry.address.kind == unwind::AddressKind::uncalled) note().text("not a call");

  // A raw frame carries what `unspool symbolize` needs to finish it.
  const bool is_raw = frame.file.empty() && module != nullptr;
  const bool is_first = is_raw && is_first_mention(*module);
  if (is_raw && entry.address.kind == unwind::AddressKind::interrupted)
    note().text("interrupted here");
  if ((is_first || frame.function.empty()) && !frame.problem.empty()) note().text(frame.problem);
  if (is_first && !module->build_id.empty()) {
    note().text("build ID ").hex_bytes(module->build_id.bytes());
  }
  if (any) out_.character(']');
}

bool FrameLines::is_first_mention(const process::Module& module) {
  if (std::ranges::find(mentioned_, module.range.end) != mentioned_.end()) return false;
  mentioned_[mentions_++ % mentioned_.size()] = module.range.end;
  return true;
}

void FrameLines::print_stop(unwind::StopReason stop, const process::Module* module) {
  using enum unwind::StopReason;
  if (stop == end_of_stack) return;
  out_.text("      stopped: ").text(describe(stop));
  if (module != nullptr && (stop == no_unwind_info || stop == bad_unwind_info)) {
    out_.text(" for ").printable(base_name(module->path));
  }
  out_.character('\n');
}

void FrameLines::print_stop(std::string_view problem) {
  out_.text("      stopped: ").printable(problem).character('\n');
}

}  // namespace unspool::report
