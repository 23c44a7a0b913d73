#include <utility>

#include "report/folding.hpp"
#include "report/grouping.hpp"
#include "report/print.hpp"
#include "report/text/frame_lines.hpp"
#include "report/text/source_lines.hpp"
#include "report/values/shown_values.hpp"
#include "report/waits/wait_text.hpp"

namespace unspool::report {
namespace {

/// Of a stack that is still long after folding, only this many frames at each end are shown.
constexpr uint64_t innermost_shown = 384;
constexpr uint64_t outermost_shown = 128;
constexpr int most_quotes = 3;
constexpr size_t most_wait_lines = 32;

/// The threads at the start of a group that wait on what its first does.
Group with_first_wait(Group threads) {
  const Wait* first = threads.front()->wait;
  if (first == nullptr) return threads;
  const auto differs = [first](const Thread* thread) {
    return thread->wait->descriptor != first->descriptor || thread->wait->address != first->address;
  };
  return {threads.begin(), std::ranges::find_if(threads, differs)};
}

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
        lines_(out, options.color),
        waits_(report, &resolver) {}

  void print() {
    print_heading();
    const Groups groups(report_.threads);
    // Values may use up the time that there is, so all frames are named before the first is read.
    if (report_.values != resolve::ValueLevel::none)
      groups.for_each([&](Group group) { name_frames(*group.front()); });
    groups.for_each([&](Group group) {
      const Thread& thread = *group.front();
      print_title(group);
      print_stack(group);
      print_interpreted_beyond(thread);
      if (thread.cause != nullptr && options_.registers)
        print_registers(out_, report_, resolver_, thread);
      print_throw_site(thread);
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
    waits_.for_each_deadlock([&](const Thread& first) {
      waits_.print_deadlock(Styled(out_, options_.color, Style::alarm)->text("deadlock: "), first);
      out_.character('\n');
    });
    for (size_t index = 0; index < report_.warning_count(); ++index) {
      out_.text("warning: ").printable(report_.warning(index)).character('\n');
    }
  }

  /// Threads of one name with consecutive IDs are given as a range.
  void print_names(Group threads, std::string_view start) {
    for (size_t first = 0, last = 0; first < threads.size(); first = ++last) {
      const Thread& thread = *threads[first];
      while (last + 1 < threads.size() && threads[last + 1]->name == thread.name &&
             threads[last + 1]->id == int64_t{threads[last]->id} + 1) {
        ++last;
      }
      out_.text(first == 0 ? start : ", ").signed_decimal(thread.id);
      if (last != first) out_.character('-').signed_decimal(threads[last]->id);
      if (!thread.name.empty()) out_.text(" \"").printable(thread.name).character('"');
    }
  }

  void print_title(Group threads) {
    const Wait* wait = threads.front()->wait;
    const bool is_one_wait = with_first_wait(threads).size() == threads.size();
    out_.character('\n');
    {
      const Styled title(out_, options_.color, Style::strong);
      print_names(threads, threads.size() == 1 ? "Thread " : "Threads ");
      if (threads.size() > 1) {
        print_count(out_.text(" ("), threads.size()).text(" with the same stack)");
      } else if (const Cause* cause = threads.front()->cause) {
        out_.text(" (crashed");
        if (threads.front() != report_.threads.data()) print_cause(out_.text(" too: "), *cause);
        out_.character(')');
      }
      if (wait != nullptr && is_one_wait) waits_.print_wait(out_.text(", "), *threads.front());
      if (const std::string_view lock = threads.front()->interpreter_lock; !lock.empty())
        out_.text(", holds the ").printable(lock);
    }
    out_.character('\n');
    if (!is_one_wait) print_each_wait(threads);
  }

  /// For threads that are in one call, on different descriptors or futexes.
  void print_each_wait(Group threads) {
    for (size_t lines = 0; !threads.empty() && lines < most_wait_lines; ++lines) {
      const Group alike = with_first_wait(threads);
      print_names(alike, "    ");
      waits_.print_wait(out_.text(": "), *alike.front());
      out_.character('\n');
      threads = threads.subspan(alike.size());
    }
    if (!threads.empty()) print_count(out_.text("    and "), threads.size()).text(" more\n");
  }

  /// Visits the runs that are shown, and gives the numbers of the frames between them to `hide`.
  void for_each_shown_run(const Thread& thread, FunctionRef<void(const Run&)> show,
                          FunctionRef<void(uint64_t count)> hide) {
    uint64_t left = 0;
    if (thread.trace.size() > innermost_shown)
      for_each_run(thread, &resolver_, [&](const Run& run) { left += run.entries.size(); });

    uint64_t shown = 0;
    uint64_t hidden = 0;
    for_each_run(thread, &resolver_, [&](const Run& run) {
      left -= std::min<uint64_t>(left, run.entries.size());
      if (run.entries.empty() || (shown >= innermost_shown && left >= outermost_shown)) {
        hidden += run.omitted + run.entries.size() * (run.repeats + 1);
        return;
      }
      hide(std::exchange(hidden, 0));
      show(run);
      shown += run.entries.size();
    });
    hide(hidden);
  }

  void name_frames(const Thread& thread) {
    const auto ignore = [](const auto&) {};
    resolver_.resolve(thread.throw_site, [](const resolve::ResolvedFrame&) { return true; });
    for_each_shown_run(thread, [&](const Run& run) { run.resolve(resolver_, ignore); }, ignore);
  }

  void print_throw_site(const Thread& thread) {
    if (thread.throw_site.empty()) return;
    Styled(out_.character('\n'), options_.color, Style::strong)
        ->text("The exception was first thrown at");
    out_.character('\n');
    const Thread thrower{.cause = thread.cause, .trace = thread.throw_site};
    print_stack(std::array{&thrower});
  }

  void print_stack(Group group) {
    const Thread& thread = *group.front();
    number_ = 0;
    quotes_left_ = options_.source_lines && thread.cause != nullptr ? most_quotes : 0;
    for_each_shown_run(
        thread, [&](const Run& run) { print_run(group, run); },
        [&](uint64_t count) { print_hidden(count); });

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

  void print_run(Group group, const Run& run) {
    const uint64_t first = number_;
    size_t index = run.index_in(*group.front());
    run.resolve(resolver_, [&](const resolve::ResolvedFrame& frame) {
      if (frame.additions != nullptr) print_interpreted(frame, frame.additions->interpreted);
      for_each_native_call(frame, [&](const resolve::ShownCall& shown) {
        lines_.print_call(number_++, shown);
        print_values_of(group, index, shown);
        if (quotes_left_ > 0 && shown.call.line != 0) quote(shown.call);
      });
      ++index;
    });
    print_repeats(first, run.repeats);
  }

  void print_values_of(Group group, size_t index, const resolve::ShownCall& shown) {
    const auto values = values_of(report_, resolver_, group, index, shown);
    if (values) return print_values(out_, *values);
    // Once is enough if it is the time that has run out.
    if (std::exchange(last_value_problem_, values.error().message) != values.error().message)
      out_.text("          (values are left out: ").text(values.error().message).text(")\n");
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
  WaitText waits_;
  const char* last_value_problem_ = nullptr;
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
