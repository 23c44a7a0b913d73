#include <utility>

#include "report/code_owner.hpp"
#include "report/folding.hpp"
#include "report/grouping.hpp"
#include "report/print.hpp"
#include "report/text/frame_lines.hpp"
#include "report/text/library_folds.hpp"
#include "report/text/line_breaker.hpp"
#include "report/text/source_lines.hpp"
#include "report/text/titles.hpp"
#include "report/values/shown_values.hpp"

namespace unspool::report {
namespace {

/// Of a stack that is still long after folding, only this many frames at each end are shown.
constexpr uint64_t innermost_shown = 384;
constexpr uint64_t outermost_shown = 128;
constexpr int most_quotes = 3;

class TextPrinter {
 public:
  TextPrinter(Writer& out, const Report& report, resolve::Resolver& resolver,
              const TextOptions& options)
      : out_(out),
        report_(report),
        options_(options),
        resolver_(resolver),
        lines_(out, {options.color, !options.is_full}) {}

  void print() {
    Titles titles(out_, report_, resolver_, options_);
    titles.print_heading();
    report_.for_each_naming_warning(resolver_, [this](std::string_view warning) {
      LineBreaker(out_, !options_.is_full).text("warning: ").printable(warning).character('\n');
    });
    const Groups groups(report_.threads);
    // Values may use up the time that there is, so all frames are named before the first is read.
    if (report_.values != resolve::ValueLevel::none)
      groups.for_each([&](Group group) { name_frames(*group.front()); });
    groups.for_each([&](Group group) {
      const Thread& thread = *group.front();
      titles.print_title(group);
      print_stack(group);
      print_interpreted_beyond(thread);
      if (thread.cause != nullptr && options_.registers) {
        LineBreaker out(out_, !options_.is_full);
        print_registers(out, report_, resolver_, thread);
      }
      print_throw_site(thread);
    });
    titles.print_command_line();
  }

 private:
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

  /// Returns whether any call is the program's own and has a line.
  bool plan_folds(const Thread& thread, LibraryFolds& folds) {
    bool has_own_line = false;
    const auto plan_frame = [&](const resolve::ResolvedFrame& frame) {
      if (frame.additions != nullptr && !frame.additions->interpreted.empty()) folds.plan_break();
      for_each_native_call(frame, [&](const resolve::ShownCall& shown) {
        folds.plan(shown);
        has_own_line |= shown.call.line != 0 && owner_of(shown) == CodeOwner::program;
      });
    };
    const auto break_if = [&](uint64_t count) {
      if (count != 0) folds.plan_break();
    };
    const auto plan_run = [&](const Run& run) {
      break_if(run.repeats);
      run.resolve(resolver_, plan_frame);
      break_if(run.repeats);
    };
    for_each_shown_run(thread, plan_run, break_if);
    folds.plan_break();
    return has_own_line;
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
    is_past_own_code_ = false;
    quotes_left_ = options_.source_lines && thread.cause != nullptr ? most_quotes : 0;
    LibraryFolds folds(out_, options_.unfolding_hint);
    quotes_own_code_ = !options_.is_full && plan_folds(thread, folds);
    for_each_shown_run(
        thread, [&](const Run& run) { print_run(group, run, folds); },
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

  void print_run(Group group, const Run& run, LibraryFolds& folds) {
    const uint64_t first = number_;
    size_t index = run.index_in(*group.front());
    run.resolve(resolver_, [&](const resolve::ResolvedFrame& frame) {
      if (frame.additions != nullptr) print_interpreted(frame, frame.additions->interpreted);
      for_each_native_call(frame, [&](const resolve::ShownCall& shown) {
        const uint64_t number = number_++;
        if (folds.take(shown)) return;
        lines_.print_call(number, shown);
        LineBreaker out(out_, !options_.is_full);
        const bool is_own = owner_of(shown) == CodeOwner::program;
        is_past_own_code_ |= is_own;
        // The arguments of `start_thread` and its like tell nothing.
        if (is_own || !is_past_own_code_ || options_.is_full)
          print_values_of(out, group, index, shown);
        if (quotes_left_ > 0 && shown.call.line != 0 && (is_own || !quotes_own_code_))
          quote(out, shown.call, is_own);
      });
      ++index;
    });
    print_repeats(first, run.repeats);
  }

  void print_values_of(Writer& out, Group group, size_t index, const resolve::ShownCall& shown) {
    const auto values = values_of(report_, resolver_, group, index, shown);
    if (values) return print_values(out, *values);
    // Once is enough if it is the time that has run out.
    if (std::exchange(last_value_problem_, values.error().message) != values.error().message)
      out.text("          (values are left out: ").text(values.error().message).text(")\n");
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

  /// Quotes the innermost readable source, and goes on until that is the program's own.
  void quote(Writer& out, const symbolize::Call& call, bool is_own) {
    FixedString<2048> quotation;
    Status found;
    const auto read = [&] { found = print_source_lines(quotation, call); };
    if (!options_.run_guarded(read) || !found) return;
    out.text(quotation.view());
    quotes_left_ = is_own ? 0 : quotes_left_ - 1;
  }

  Writer& out_;
  const Report& report_;
  const TextOptions& options_;
  resolve::Resolver& resolver_;
  FrameLines lines_;
  const char* last_value_problem_ = nullptr;
  /// The number of the next frame of the stack being printed.
  uint64_t number_ = 0;
  bool is_past_own_code_ = false;
  int quotes_left_ = 0;
  /// Whether to quote nothing but the program's own code.
  bool quotes_own_code_ = false;
};

}  // namespace

void print_text(Writer& out, const Report& report, resolve::Resolver& resolver,
                const TextOptions& options) {
  TextPrinter(out, report, resolver, options).print();
}

}  // namespace unspool::report
