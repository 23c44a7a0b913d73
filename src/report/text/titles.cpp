#include "report/text/titles.hpp"

#include "base/text.hpp"
#include "report/text/frame_lines.hpp"
#include "report/text/line_breaker.hpp"

namespace unspool::report {
namespace {

constexpr size_t most_wait_lines = 32;
constexpr size_t most_annotation_lines = 16;

/// The threads at the start of a group that wait on what its first does.
Group with_first_wait(Group threads) {
  const Wait* first = threads.front()->wait;
  if (first == nullptr) return threads;
  const auto differs = [first](const Thread* thread) {
    return thread->wait->descriptor != first->descriptor || thread->wait->address != first->address;
  };
  return {threads.begin(), std::ranges::find_if(threads, differs)};
}

Writer& print_annotation(Writer& out, const Annotation& annotation) {
  std::string_view key = annotation.key;
  out.text("  ");
  // It must not pass for a frame, or a line about frames.
  if (key.starts_with('#') || key.starts_with(' ')) {
    out.text("\\x").hex_bytes(as_bytes(first_chars(key, 1)));
    key.remove_prefix(1);
  }
  return out.printable(key).text(": ").printable(annotation.value);
}

/// Quotes it as a shell would need.
void print_argument(Writer& out, std::string_view argument) {
  const bool is_plain =
      !argument.empty() && argument.find_first_of(" \t\n'\"\\$`*?;&|<>()") == argument.npos;
  if (is_plain) return void(out.printable(argument));
  out.character('\'');
  for (size_t quote = argument.find('\''); quote != argument.npos; quote = argument.find('\''))
    out.printable(take_until(argument, '\'')).text("'\\''");
  out.printable(argument).character('\'');
}

}  // namespace

Writer& print_count(Writer& out, uint64_t count) {
  if (count < 1000) return out.decimal(count);
  print_count(out, count / 1000).character(',');
  return out.decimal(count / 100 % 10).decimal(count / 10 % 10).decimal(count % 10);
}

void Titles::print_heading() {
  LineBreaker out(out_, !options_.is_full);
  {
    const Cause* cause = report_.cause();
    const Styled heading(out, options_.color, cause != nullptr ? Style::alarm : Style::strong);
    out.printable(report_.process_name).text(" (pid ").signed_decimal(report_.process_id);
    if (cause != nullptr) {
      print_cause(out.text(") crashed: "), *cause);
    } else {
      print_count(out.text("): "), report_.threads.size());
      out.text(report_.threads.size() == 1 ? " thread" : " threads");
    }
  }
  out.character('\n');
  // Naming a lock may take long, and the cause should be out before that.
  static_cast<void>(out.flush());
  waits_.for_each_deadlock([&](const Thread& first) {
    waits_.print_deadlock(Styled(out, options_.color, Style::alarm)->text("deadlock: "), first);
    out.character('\n');
  });
  for (size_t index = 0; index < report_.warning_count(); ++index)
    out.text("warning: ").printable(report_.warning(index)).character('\n');
  for (const Annotation& one : report_.annotations) print_annotation(out, one).character('\n');
}

void Titles::print_command_line() const {
  if (report_.command_line.empty()) return;
  FixedString<longest_line + 1> cut;
  out_.character('\n');
  Writer& line = options_.is_full ? out_ : cut;
  line.text("Command line:");
  for (const std::string_view argument : report_.command_line)
    print_argument(line.character(' '), argument);
  cut.mark_if_cut();
  out_.text(cut.view()).character('\n');
}

/// Threads of one name with consecutive IDs are given as a range. Other processes take IDs in
/// between, so a short report gives a name once, after its last range. Returns the threads that are
/// left after so many ranges, which "..." stands for.
Group Titles::print_names(Writer& out, Group threads, size_t most_ranges) const {
  for (size_t ranges = 1; !threads.empty() && ranges <= most_ranges; ++ranges) {
    const Thread& first = *threads.front();
    size_t count = 1;
    while (count < threads.size() && threads[count]->name == first.name &&
           threads[count]->id == int64_t{threads[count - 1]->id} + 1) {
      ++count;
    }
    out.text(ranges == 1 ? "" : ", ").signed_decimal(first.id);
    if (count != 1) out.character('-').signed_decimal(threads[count - 1]->id);
    threads = threads.subspan(count);

    const bool is_cut = ranges == most_ranges && !threads.empty();
    const bool is_shared =
        !options_.is_full && !threads.empty() && threads.front()->name == first.name;
    if (is_shared && !is_cut) continue;
    if (is_shared) out.text(", ...");
    // Without its quotes, a thread with no name would seem to have the next one's.
    if (!first.name.empty() || (!options_.is_full && !threads.empty() && !is_shared))
      out.text(" \"").printable(first.name).character('"');
    if (is_cut && !is_shared) out.text(", ...");
  }
  return threads;
}

void Titles::print_title(Group threads) {
  constexpr size_t ranges_in_title = 4;
  const Thread& first = *threads.front();
  const bool is_one_wait = with_first_wait(threads).size() == threads.size();
  LineBreaker out(out_, !options_.is_full);
  Group unnamed;
  out.character('\n');
  {
    const Styled title(out, options_.color, Style::strong);
    unnamed = print_names(out.text(threads.size() == 1 ? "Thread " : "Threads "), threads,
                          options_.is_full ? SIZE_MAX : ranges_in_title);
    if (threads.size() > 1) {
      print_count(out.text(" ("), threads.size()).text(" with the same stack)");
    } else if (first.cause != nullptr) {
      out.text(" (crashed");
      if (&first != report_.threads.data()) print_cause(out.text(" too: "), *first.cause);
      out.character(')');
    }
    if (first.wait != nullptr && is_one_wait) waits_.print_wait(out.text(", "), first);
    if (!first.interpreter_lock.empty()) out.text(", holds the ").printable(first.interpreter_lock);
  }
  if (!unnamed.empty()) print_names(out.text("\n    and "), unnamed);
  out.character('\n');
  if (!is_one_wait) print_each_wait(out, threads);
  print_annotations(out, threads);
}

/// Those that all the threads have come first, and once.
void Titles::print_annotations(Writer& out, Group threads) const {
  constexpr size_t most_shared = 32;
  std::array<Annotation, most_shared> shared;
  auto* shared_end = shared.begin();
  const Annotations candidates = threads.front()->annotations;
  for (const Annotation& one : candidates.first(std::min(candidates.size(), most_shared))) {
    const auto has_it = [&](const Thread* thread) {
      return std::ranges::count(thread->annotations, one) != 0;
    };
    if (!std::ranges::all_of(threads, has_it)) continue;
    print_annotation(out, *shared_end++ = one).character('\n');
  }
  const size_t most_lines = options_.is_full ? SIZE_MAX : most_annotation_lines;
  size_t count = 0;
  for (const Thread* thread : threads) {
    for (const Annotation& one : thread->annotations) {
      if (std::find(shared.begin(), shared_end, one) != shared_end || ++count > most_lines)
        continue;
      print_annotation(out, one).text(" (thread ").signed_decimal(thread->id).text(")\n");
    }
  }
  if (count <= most_lines) return;
  print_count(out.text("    and "), count - most_lines).text(" more annotations");
  out.text(options_.unfolding_hint.empty() ? "" : "; ")
      .text(options_.unfolding_hint)
      .character('\n');
}

/// For threads that are in one call, on different descriptors or futexes.
void Titles::print_each_wait(Writer& out, Group threads) {
  for (size_t lines = 0; !threads.empty() && lines < most_wait_lines; ++lines) {
    const Group alike = with_first_wait(threads);
    print_names(out.text("    "), alike);
    waits_.print_wait(out.text(": "), *alike.front());
    out.character('\n');
    threads = threads.subspan(alike.size());
  }
  if (!threads.empty()) print_count(out.text("    and "), threads.size()).text(" more\n");
}

}  // namespace unspool::report
