#include <ctime>

#include "base/text.hpp"
#include "report/text/abridged_names.hpp"
#include "report/text/line_breaker.hpp"
#include "tools/formatted.hpp"
#include "tools/triage/print.hpp"
#include "tools/triage/wording.hpp"

namespace unspool::tools::triage {
namespace {

using report::longest_line;

constexpr std::string_view cut_mark = "...";

enum class Keep : uint8_t { start, end };

/// The text made printable, and cut between characters to at most `width` bytes.
std::string fitted(std::string_view text, size_t width, Keep keep = Keep::start) {
  std::vector<char> buffer(4 * text.size() + 2);
  StringWriter escaped(buffer);
  escaped.printable(text);
  const std::string_view all = escaped.view();
  if (all.size() <= width) return std::string(all);
  const size_t kept = width - cut_mark.size();
  size_t cut = keep == Keep::start ? kept : all.size() - kept;
  while (cut < all.size() && (static_cast<uint8_t>(all[cut]) & 0xc0) == 0x80)
    keep == Keep::start ? --cut : ++cut;
  return keep == Keep::start ? formatted("{}{}", first_chars(all, cut), cut_mark)
                             : formatted("{}{}", cut_mark, drop_chars(all, cut));
}

void print_line(Writer& out, std::string_view text) {
  out.text(fitted(text, longest_line)).character('\n');
}

std::string counted(uint64_t count, std::string_view noun) {
  return formatted("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string date_of(uint64_t time) {
  const auto seconds = static_cast<time_t>(time);
  tm parts{};
  char text[64];
  if (seconds < 0 || gmtime_r(&seconds, &parts) == nullptr) return std::to_string(time);
  return {text, strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S UTC", &parts)};
}

std::string frame_text(const NamedCall& call) {
  constexpr size_t width = 100;
  FixedString<width + 1> name;
  report::print_abridged_name(name, call.function.empty() ? "??" : call.function, width);
  if (call.file.empty()) {
    const bool needs_build = call.name.empty() && !call.build_id.empty();
    return formatted("{} ({}+{:#x}){}", name.view(), fitted(call.module, 60), call.offset,
                     needs_build ? formatted(" [build ID {}]", call.build_id) : "");
  }
  return formatted("{} at {}{}{}", name.view(), fitted(call.file, width, Keep::end),
                   call.line != 0 ? formatted(":{}", call.line) : "",
                   call.language.empty() ? "" : formatted(" [{}]", call.language));
}

void print_builds(Writer& out, const Group& group) {
  const Ranking<Build> ranking(group.builds, 8);
  for (const auto& [build, count] : ranking.entries) {
    print_line(out,
               formatted("  build: {} {} ({})", fitted(build.module, 60),
                         build.build_id.empty() ? "without a build ID" : build.build_id, count));
  }
  if (ranking.has_more) print_line(out, "  and more builds");
}

void print_annotations(Writer& out, const Group& group) {
  constexpr std::string_view more = ", and more";
  for (const auto& [key, values] : group.annotations.entries) {
    const Ranking<std::string> ranking(values, most_shown_values);
    std::string line = formatted("  annotation {}:", fitted(key, 48));
    size_t shown = 0;
    for (const auto& [value, count] : ranking.entries) {
      const std::string item =
          formatted("{} {} ({})", shown == 0 ? "" : ",", fitted(value, 72), count);
      if (line.size() + item.size() + more.size() > longest_line) break;
      line += item;
      ++shown;
    }
    if (ranking.has_more || shown < ranking.entries.size()) line += more;
    print_line(out, line);
  }
  if (group.annotations.has_more) print_line(out, "  and more annotations");
}

void print_group(Writer& out, const Group& group) {
  print_line(out, formatted("{}: {}", counted(group.count, "report"), group.cause));
  for (const NamedCall& call : group.calls) print_line(out, "    in " + frame_text(call));
  print_line(out, "  signature: " + group.signature);
  if (const std::string_view note = note_for(group.basis); !note.empty())
    print_line(out, formatted("  note: {}", note));
  print_line(
      out, formatted("  first: {}, last: {}", date_of(group.first_time), date_of(group.last_time)));
  print_builds(out, group);
  print_annotations(out, group);
  constexpr std::string_view label = "  example: ";
  out.text(label).text(fitted(group.example.file, longest_line - label.size(), Keep::end));
  out.character('\n');
}

}  // namespace

void print_text(Writer& out, const Findings& findings) {
  out.text(counted(findings.report_count, "report")).text(" in ");
  out.text(counted(findings.groups.size(), "group"));
  if (!findings.skipped.empty())
    out.text("; ").text(counted(findings.skipped.size(), "file")).text(" skipped");
  out.character('\n');
  for (const Group& group : findings.groups) print_group(out.character('\n'), group);
}

}  // namespace unspool::tools::triage
