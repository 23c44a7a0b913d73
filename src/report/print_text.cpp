#include <utility>

#include "report/folding.hpp"
#include "report/frame_lines.hpp"
#include "report/grouping.hpp"
#include "report/print.hpp"
#include "report/source_lines.hpp"

namespace unspool::report {
namespace {

/// Of a stack that is still long after folding, only this many frames at each end are shown.
constexpr uint64_t innermost_shown = 384;
constexpr uint64_t outermost_shown = 128;
constexpr int most_quotes = 3;

Writer& print_count(Writer& out, uint64_t count) {
  if (count < 1000) return out.decimal(count);
  print_count(out, count / 1000).character(',');
  return out.decimal(count / 100 % 10).decimal(count / 10 % 10).decimal(count % 10);
}

class TextPrinter {
 public:
  TextPrinter(Writer& out, const Report& report, resolve::Resolver& resolver,
              const TextOptions& options)
      : out_(out),
        report_(report),
        options_(options),
        resolver_(resolver),
        lines_(out, options.color) {}

  void print() {
    print_heading();
    for_each_group(report_.threads, [&](std::span<const Thread* const> group) {
      print_title(group);
      print_stack(*group.front());
      print_interpreted_beyond(*group.front());
    });
  }

 private:
  void print_heading() {
    {
      const Cause* cause = report_.cause();
      const Styled heading(out_, options_.color, cause != nullptr ? Style::alarm : Style::strong);
      out_.printable(report_.process_name).text(" (pid ").signed_decimal(report_.process_id);
      if (cause != nullptr) {
        print_cause(out_.text(") crashed: "), *cause);
      } else {
        print_count(out_.text("): "), report_.threads.size());
        out_.text(report_.threads.size() == 1 ? " thread" : " threads");
      }
    }
    out_.character('\n');
    for (size_t index = 0; index < report_.warning_count(); ++index) {
      out_.text("warning: ").printable(report_.warning(index)).character('\n');
    }
  }

  /// Threads of one name with consecutive IDs are given as a range.
  void print_names(std::span<const Thread* const> threads) {
    for (size_t first = 0, last = 0; first < threads.size(); first = ++last) {
      const Thread& thread = *threads[first];
      while (last + 1 < threads.size() && threads[last + 1]->name == thread.name &&
             threads[last + 1]->id == int64_t{threads[last]->id} + 1) {
        ++last;
      }
      out_.text(first == 0 ? "" : ", ").signed_decimal(thread.id);
      if (last != first) out_.character('-').signed_decimal(threads[last]->id);
      if (!thread.name.empty()) out_.text(" \"").printable(thread.name).character('"');
    }
  }

  void print_title(std::span<const Thread* const> threads) {
    out_.character('\n');
    {
      const Styled title(out_, options_.color, Style::strong);
      out_.text(threads.size() == 1 ? "Thread " : "Threads ");
      print_names(threads);
      if (threads.size() > 1) {
        print_count(out_.text(" ("), threads.size()).text(" with the same stack)");
      } else if (const Cause* cause = threads.front()->cause) {
        out_.text(" (crashed");
        if (threads.front() != report_.threads.data()) print_cause(out_.text(" too: "), *cause);
        out_.character(')');
      }
      if (const std::string_view lock = threads.front()->interpreter_lock; !lock.empty())
        out_.text(", holds the ").printable(lock);
    }
    out_.character('\n');
  }

  void print_stack(const Thread& thread) {
    number_ = 0;
    quotes_left_ = options_.source_lines && thread.cause != nullptr ? most_quotes : 0;
    uint64_t left = 0;
    for_each_run(thread, &resolver_, [&](const Run& run) { left += run.entries.size(); });

    uint64_t shown = 0;
    uint64_t hidden = 0;
    for_each_run(thread, &resolver_, [&](const Run& run) {
      left -= run.entries.size();
      if (run.entries.empty() || (shown >= innermost_shown && left >= outermost_shown)) {
        hidden += run.omitted + run.entries.size() * (run.repeats + 1);
        return;
      }
      print_hidden(std::exchange(hidden, 0));
      print_run(run);
      shown += run.entries.size();
    });
    print_hidden(hidden);

    if (!thread.problem.empty()) return lines_.print_stop(thread.problem);
    if (thread.trace.empty()) return lines_.print_stop(thread.stop, nullptr);
    resolver_.resolve(thread.trace.last(1), [&](const resolve::ResolvedFrame& last) {
      lines_.print_stop(thread.stop, last.module);
      return true;
    });
  }

  void print_hidden(uint64_t count) {
    if (count == 0) return;
    print_count(out_.text("      ... "), count);
    out_.text(count == 1 ? " frame not shown\n" : " frames not shown\n");
    number_ += count;
  }

  void print_run(const Run& run) {
    const uint64_t first = number_;
    run.resolve(resolver_, [&](const resolve::ResolvedFrame& frame) {
      if (frame.additions != nullptr) print_interpreted(frame, frame.additions->interpreted);
      for_each_native_call(frame, [&](const resolve::ShownCall& shown) {
        lines_.print_call(number_++, shown);
        if (quotes_left_ > 0 && shown.call.line != 0) quote(shown.call);
      });
    });
    print_repeats(first, run.repeats);
  }

  void print_interpreted(const resolve::ResolvedFrame& frame, process::InterpretedRun calls) {
    uint64_t shown = 0;
    uint64_t hidden = 0;
    for_each_turn(calls, [&](process::InterpretedRun turn, uint64_t repeats) {
      const size_t size = turn.size() * (repeats + 1);
      calls = calls.subspan(size);
      if (shown >= innermost_shown && calls.size() >= outermost_shown) {
        hidden += size;
        return;
      }
      print_hidden(std::exchange(hidden, 0));
      const uint64_t first = number_;
      for (const process::InterpretedCall* call : turn) {
        visit_interpreted(frame, *call, [&](const resolve::ShownCall& line) {
          lines_.print_call(number_++, line);
        });
      }
      print_repeats(first, repeats);
      shown += turn.size();
    });
  }

  void print_interpreted_beyond(const Thread& thread) {
    if (thread.interpreted_beyond == 0) return;
    out_.text("      further out, among native frames that were not found:\n");
    print_interpreted({}, report_.interpreted->run(thread.interpreted_beyond));
  }

  /// For the turn of a recursion that began with frame `first`.
  void print_repeats(uint64_t first, uint64_t repeats) {
    if (repeats == 0) return;
    out_.text("      ... ");
    if (number_ - first > 1) {
      out_.text("frames #").decimal(first).text(" to #").decimal(number_ - 1).character(' ');
    }
    print_count(out_.text("repeated "), repeats).text(" times\n");
    number_ += (number_ - first) * repeats;
  }

  /// Quotes the innermost readable source, and goes on until that is not a system header.
  void quote(const symbolize::Call& call) {
    FixedString<2048> quotation;
    Status found;
    const auto read = [&] { found = print_source_lines(quotation, call); };
    if (!options_.run_guarded(read) || !found) return;
    out_.text(quotation.view());
    quotes_left_ = call.file.starts_with("/usr/") ? quotes_left_ - 1 : 0;
  }

  Writer& out_;
  const Report& report_;
  const TextOptions& options_;
  resolve::Resolver& resolver_;
  FrameLines lines_;
  /// The number of the next frame of the stack being printed.
  uint64_t number_ = 0;
  int quotes_left_ = 0;
};

}  // namespace

void print_text(Writer& out, const Report& report, resolve::Resolver& resolver,
                const TextOptions& options) {
  TextPrinter(out, report, resolver, options).print();
}

}  // namespace unspool::report
