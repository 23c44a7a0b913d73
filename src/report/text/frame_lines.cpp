#include "report/text/frame_lines.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "report/text/abridged_names.hpp"
#include "report/text/line_breaker.hpp"
#include "report/text/short_names.hpp"
#include "symbolize/names/demangle.hpp"

namespace unspool::report {
namespace {

bool is_interpreted(const resolve::ShownCall& shown) {
  return shown.kind == resolve::ShownCall::Kind::interpreted;
}

/// A raw frame carries what `unspool symbolize` needs to finish it.
bool is_raw(const resolve::ShownCall& shown) {
  return shown.call.file.empty() && shown.frame.module != nullptr && !is_interpreted(shown);
}

/// How many bytes `print` writes, or more than a line has.
[[gnu::noinline]] size_t width_of(FunctionRef<void(Writer&)> print) {
  FixedString<longest_line + 2> text;
  print(text);
  return text.view().size();
}

}  // namespace

Styled::Styled(Writer& out, bool color, Style style) : out_(out), color_(color) {
  static constexpr const char* codes[] = {"1;31", "1", "33", "32", "2"};
  if (color_) out_.text("\033[").text(codes[static_cast<size_t>(style)]).character('m');
}

Styled::~Styled() {
  if (color_) out_.text("\033[0m");
}

void FrameLines::print_call(uint64_t number, const resolve::ShownCall& shown) {
  const symbolize::Call& call = shown.call;
  Line line{number, shown, style_.has_base_names ? base_name(call.file) : call.file};
  if (!is_interpreted(shown)) {
    line.is_first_of_module = is_raw(shown) && is_first_mention(*shown.frame.module);
    line.tells_problem =
        (line.is_first_of_module || call.function.empty()) && !call.problem.empty();
    line.explains_mangling = !symbolize::can_demangle() && symbolize::is_mangled(call.function) &&
                             !std::exchange(has_explained_mangling_, true);
  }
  if (style_.is_abridged) fit(line);

  print_start(out_, line, style_.color);
  const std::string_view function = call.function.empty() ? "??" : call.function;
  if (const Styled name(out_, style_.color, Style::function); style_.is_abridged) {
    print_abridged_name(*name, function, line.name_width);
  } else if (is_interpreted(shown)) {
    name->printable(function);
  } else {
    print_short_name(*name, function);
  }
  print_end(out_, line, style_.color);
  out_.character('\n');
  if (shown.additions() != nullptr && shown.additions()->may_lack_tail_calls)
    out_.text("      ... frames of tail calls may be missing here\n");
}

[[gnu::noinline]] void FrameLines::fit(Line& line) const {
  // A shorter name may not be known again.
  constexpr size_t narrowest_name = 48;
  const auto room_for_name = [&] {
    const size_t rest = width_of([&](Writer& out) {
      print_start(out, line, false);
      print_end(out, line, false);
    });
    return longest_line - std::min(rest, longest_line);
  };
  const size_t needed = std::min(line.shown.call.function.size() + 2, narrowest_name);
  size_t room = room_for_name();
  if (room < needed && std::exchange(line.tells_problem, false)) room = room_for_name();
  for (; room < needed && line.file.size() > 1; room = room_for_name()) {
    line.file = drop_chars(line.file, line.file.size() - std::min(line.file.size(), longest_line));
    const size_t folder = line.file.find('/', 1);
    line.file = drop_chars(line.file, folder != line.file.npos ? folder : 1);
    line.is_file_cut = true;
  }
  // Only a raw frame can be left with less, and it will be named again.
  line.name_width = std::clamp<size_t>(room, 24, widest_name);
}

void FrameLines::print_start(Writer& out, const Line& line, bool color) {
  out.text("  #").decimal(line.number).text(line.number < 10 ? "  " : " ");
  if (const Address address = line.shown.frame.address();
      !is_interpreted(line.shown) || address != 0) {
    Styled(out, color, Style::faint)->text("0x").hex(address);
    out.character(' ');
  }
  out.text("in ");
}

void FrameLines::print_end(Writer& out, const Line& line, bool color) const {
  const resolve::ShownCall& shown = line.shown;
  if (!line.file.empty()) {
    const Styled place(out.text(" at "), color, Style::place);
    place->text(line.is_file_cut ? "..." : "").printable(line.file);
    if (shown.call.line != 0) place->character(':').decimal(shown.call.line);
  } else if (is_raw(shown)) {
    out.text(" (").printable(shown.frame.module->path).text("+0x").hex(shown.frame.offset());
    out.character(')');
  }
  if (!is_interpreted(shown)) return print_notes(out, line);
  out.text(" [").printable(shown.language).character(']');
}

void FrameLines::print_notes(Writer& out, const Line& line) const {
  const resolve::ShownCall& shown = line.shown;
  const symbolize::Call& call = shown.call;
  const unwind::TraceEntry& entry = shown.frame.entry;
  bool any = false;
  const auto note = [&]() -> Writer& { return out.text(std::exchange(any, true) ? "; " : " ["); };
  if (call.inlined) note().text("inlined");
  if (shown.kind == resolve::ShownCall::Kind::tail_call) note().text("tail call");
  if (entry.guessed) note().text("guessed");
  if (entry.address.kind == unwind::AddressKind::uncalled) note().text("not a call");
  if (line.explains_mangling)
    note().text("names are mangled, since unspool was built without libiberty");
  if (is_raw(shown) && entry.address.kind == unwind::AddressKind::interrupted)
    note().text("interrupted here");
  if (line.tells_problem) note().text(call.problem);
  if (line.is_first_of_module && !shown.frame.module->build_id.empty())
    note().text("build ID ").hex_bytes(shown.frame.module->build_id.bytes());
  if (shown.additions() != nullptr && shown.additions()->sharer_count != 0)
    print_sharers(note().text("code shared with "), *shown.additions());
  if (any) out.character(']');
}

void FrameLines::print_sharers(Writer& out, const resolve::Additions& additions) const {
  constexpr size_t most_shown = 8;
  constexpr size_t widest_sharer = 64;
  size_t room = 90;
  size_t count = 0;
  for (; count < std::min(additions.shared_with.size(), most_shown); ++count) {
    const auto print = [&](Writer& to) {
      const std::string_view name = additions.shared_with[count];
      to.text(count == 0 ? "" : ", ");
      style_.is_abridged ? print_abridged_name(to, name, widest_sharer)
                         : print_short_name(to, name);
    };
    const size_t width = style_.is_abridged ? width_of(print) : 0;
    if (width > room) break;
    room -= width;
    print(out);
  }
  if (additions.sharer_count > count)
    out.text(" and ").decimal(additions.sharer_count - count).text(" more");
}

bool FrameLines::is_first_mention(const process::Module& module) {
  if (std::ranges::find(mentioned_, module.range.end) != mentioned_.end()) return false;
  mentioned_[mentions_++ % mentioned_.size()] = module.range.end;
  return true;
}

void FrameLines::print_stop(unwind::StopReason stop, const process::Module* module) {
  using enum unwind::StopReason;
  if (stop == end_of_stack) return;
  LineBreaker out(out_, style_.is_abridged);
  out.text("      stopped: ").text(describe(stop));
  if (module != nullptr && (stop == no_unwind_info || stop == bad_unwind_info)) {
    out.text(" for ").printable(base_name(module->path));
  }
  out.character('\n');
}

void FrameLines::print_stop(std::string_view problem) {
  LineBreaker(out_, style_.is_abridged).text("      stopped: ").printable(problem).character('\n');
}

}  // namespace unspool::report
