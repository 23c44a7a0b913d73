#include "report/text/frame_lines.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "report/text/short_names.hpp"
#include "symbolize/names/demangle.hpp"

namespace unspool::report {

Styled::Styled(Writer& out, bool color, Style style) : out_(out), color_(color) {
  static constexpr const char* codes[] = {"1;31", "1", "33", "32", "2"};
  if (color_) out_.text("\033[").text(codes[static_cast<size_t>(style)]).character('m');
}

Styled::~Styled() {
  if (color_) out_.text("\033[0m");
}

void FrameLines::print_call(uint64_t number, const resolve::ShownCall& shown) {
  const resolve::ResolvedFrame& frame = shown.frame;
  const symbolize::Call& call = shown.call;
  const bool is_interpreted = shown.kind == resolve::ShownCall::Kind::interpreted;
  out_.text("  #").decimal(number).text(number < 10 ? "  " : " ");
  if (!is_interpreted || frame.address() != 0) {
    Styled(out_, color_, Style::faint)->text("0x").hex(frame.address());
    out_.character(' ');
  }
  out_.text("in ");
  const std::string_view function = call.function.empty() ? "??" : call.function;
  if (is_interpreted) {
    Styled(out_, color_, Style::function)->printable(function);
  } else {
    print_short_name(*Styled(out_, color_, Style::function), function);
  }
  if (!call.file.empty()) {
    out_.text(" at ");
    const Styled place(out_, color_, Style::place);
    place->printable(call.file);
    if (call.line != 0) place->character(':').decimal(call.line);
  } else if (frame.module != nullptr && !is_interpreted) {
    out_.text(" (").printable(frame.module->path).text("+0x").hex(frame.offset());
    out_.character(')');
  }
  if (is_interpreted) {
    out_.text(" [").printable(shown.language).character(']');
  } else {
    print_notes(shown);
  }
  out_.character('\n');
  if (shown.additions() != nullptr && shown.additions()->may_lack_tail_calls)
    out_.text("      ... frames of tail calls may be missing here\n");
}

void FrameLines::print_notes(const resolve::ShownCall& shown) {
  const symbolize::Call& call = shown.call;
  const unwind::TraceEntry& entry = shown.frame.entry;
  const process::Module* module = shown.frame.module;
  bool any = false;
  const auto note = [&]() -> Writer& { return out_.text(std::exchange(any, true) ? "; " : " ["); };
  if (call.inlined) note().text("inlined");
  if (shown.kind == resolve::ShownCall::Kind::tail_call) note().text("tail call");
  if (entry.guessed) note().text("guessed");
  if (entry.address.kind == unwind::AddressKind::uncalled) note().text("not a call");
  if (!symbolize::can_demangle() && symbolize::is_mangled(call.function) &&
      !std::exchange(has_explained_mangling_, true)) {
    note().text("names are mangled, since unspool was built without libiberty");
  }

  // A raw frame carries what `unspool symbolize` needs to finish it.
  const bool is_raw = call.file.empty() && module != nullptr;
  const bool is_first = is_raw && is_first_mention(*module);
  if (is_raw && entry.address.kind == unwind::AddressKind::interrupted)
    note().text("interrupted here");
  if ((is_first || call.function.empty()) && !call.problem.empty()) note().text(call.problem);
  if (is_first && !module->build_id.empty()) {
    note().text("build ID ").hex_bytes(module->build_id.bytes());
  }
  if (shown.additions() != nullptr && shown.additions()->sharer_count != 0) {
    note().text("code shared with ");
    print_sharers(*shown.additions());
  }
  if (any) out_.character(']');
}

void FrameLines::print_sharers(const resolve::Additions& additions) {
  constexpr size_t most_shown = 8;
  const size_t count = std::min(additions.shared_with.size(), most_shown);
  for (size_t index = 0; index < count; ++index)
    print_short_name(out_.text(index == 0 ? "" : ", "), additions.shared_with[index]);
  if (additions.sharer_count > count)
    out_.text(" and ").decimal(additions.sharer_count - count).text(" more");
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
