#include "crash/reporting/reporter.hpp"

#include <unistd.h>

#include <cerrno>
#include <climits>
#include <optional>

#include "base/spare_pages.hpp"
#include "base/text.hpp"
#include "crash/reporting/error_file.hpp"
#include "crash/reporting/interrupted_waits.hpp"
#include "crash/reporting/read_ahead.hpp"
#include "crash/reporting/report_stream.hpp"
#include "crash/reporting/save.hpp"
#include "crash/reporting/snapshot.hpp"
#include "crash/reserve.hpp"
#include "crash/signals.hpp"
#include "report/print.hpp"

namespace unspool::crash {
namespace {

/// The other threads run on meanwhile, and most of their calls can be told without it.
constexpr Milliseconds longest_look_at_calls = 3;

/// Each step has until some share of the time allowed, so that the last can always print.
struct Schedule {
  Milliseconds start;
  Milliseconds allowed;

  Milliseconds at(int percent) const { return start + allowed * percent / 100; }
};

/// Keeps a failed write from leaving a signal that would change how the process ends.
class QuietWrites {
 public:
  ~QuietWrites() { discard_pending((set_of(SIGPIPE) | set_of(SIGXFSZ)) & ~pending_before_); }

 private:
  SignalSet pending_before_ = pending_signals();
};

/// Running out of descriptors is a common way to crash, and the report needs a few.
bool lacks_descriptors() {
  const Result<sys::File> first = sys::File::open("/");
  const Result<sys::File> second = sys::File::open("/");
  return !second && second.error().code == EMFILE;
}

/// For a thread that will not run the program again: it closes the last few descriptors below
/// `limit`, in a copy of the table that is its own.
void take_descriptors_from_program(rlim_t limit) {
  constexpr unsigned unshare = 2;
  constexpr rlim_t count = 4;
  if (limit > STDERR_FILENO + count)
    sys::call(sys::close_range_number, limit - count, limit - 1, unshare);
}

std::string_view unfolding_hint() {
  if (is_privileged()) return "";
  return is_preloaded() ? report::TextOptions().unfolding_hint : "UNSPOOL_FULL=1 shows them";
}

void print_report(Guard& guard, const Schedule& schedule, const report::Report& report,
                  symbolize::Symbolizer& symbolizer, bool is_full, ReportStream& out) {
  bool is_first = true;
  const auto run_until = [&](int percent, FunctionRef<void()> work) {
    // The cause should be out before debug files are read, in case the process is killed then.
    if (std::exchange(is_first, false)) {
      static_cast<void>(out.flush());
      static_cast<void>(guard.attempt(schedule.at(60), [&] { read_ahead(report, symbolizer); }));
    }
    return guard.attempt(schedule.at(percent), work);
  };
  const auto run_guarded = [&](FunctionRef<void()> work) { return run_until(80, work); };
  const auto guard_values = [&](FunctionRef<void()> work) { return run_until(70, work); };
  resolve::ModuleResolver resolver = report.resolver(symbolizer, run_guarded, guard_values);
  report::print_text(out, report, resolver,
                     {.color = out.wants_color(),
                      .is_full = is_full,
                      .unfolding_hint = unfolding_hint(),
                      .source_lines = !is_privileged(),
                      .run_guarded = run_guarded,
                      .registers = !is_privileged() || report.values != resolve::ValueLevel::none});
}

void deliver(Guard& guard, const Schedule& schedule, const Settings& settings, bool may_use_stderr,
             FunctionRef<void(ReportStream&)> print) {
  const Milliseconds end = schedule.at(97);
  const auto guard_callback = [&](FunctionRef<void()> work) {
    return guard.attempt(std::min(end, now() + ReportStream::patience(settings)), work);
  };
  ReportStream out(settings, may_use_stderr, end, guard_callback);
  static_cast<void>(guard.attempt(end, [&] {
    if (out.open(this_process_id())) print(out);
  }));
  static_cast<void>(guard.attempt(end, [&] { out.finish(); }));
}

void report_on_own_stack(const Settings& settings, const Incident& incident) {
  const Schedule schedule{now(), settings.deadline};
  const bool is_crash = incident.crash != nullptr;
  // Before a file of ours can take the number.
  const bool may_use_stderr = may_write_to_stderr();
  if (!may_use_stderr && !settings.outputs.is_any_chosen() && !is_crash) return;
  const QuietWrites quiet;
  const RaisedLimit descriptors(RLIMIT_NOFILE, lacks_descriptors());
  if (incident.is_final && !descriptors.is_raised()) {
    take_descriptors_from_program(descriptors.former());
  }
  const RaisedLimit address_space(RLIMIT_AS, is_crash);
  const RaisedLimit data(RLIMIT_DATA, is_crash);
  Guard guard(incident.is_final);

  // Not for a dump, since timeouts start anew, and frequent dumps would keep them from ending.
  const bool restarts_calls = is_crash && !incident.is_final;
  const SleepingCalls calls(restarts_calls ? schedule.at(10) : now() + longest_look_at_calls);
  std::optional<InterruptedWaits> waits;
  if (restarts_calls) waits.emplace(calls);
  process::ThisProcess process(this_process_id());
  RollCall roll_call(process);
  // The process's shared symbolizer may be what was corrupted.
  const bool shows_locals = settings.values == resolve::ValueLevel::locals;
  symbolize::Symbolizer symbolizer(
      {.saves_memory = true, .index_use = symbolize::index_use_in_report(shows_locals)});
  Snapshot snapshot(process, symbolizer, calls);
  const bool is_to_be_saved = is_crash && !settings.report_folder.empty();
  snapshot.keep_values(
      settings.values != resolve::ValueLevel{} ? settings.values : default_values(), is_crash,
      is_to_be_saved && settings.saves_stacks);
  StoppedThread self{.context = incident.context, .crash = incident.crash};
  identify(self);
  if (const Status called = roll_call.call(self, schedule.at(25), guard.has_signal_stack());
      !called) {
    snapshot.warn("threads may be missing", called.error());
  }
  snapshot.take(guard, schedule.at(50), self, roll_call.members());
  if (incident.handler_fault != nullptr) {
    snapshot.add_handler_fault(
        guard, schedule.at(55),
        {.context = incident.handler_context, .crash = incident.handler_fault});
  }
  snapshot.read_annotations(guard, std::max(schedule.at(55), now() + schedule.allowed / 50));
  snapshot.keep_memory(guard, std::min(schedule.at(50), now() + schedule.allowed / 10));
  if (!is_crash) roll_call.dismiss(0);
  snapshot.explain(guard, std::min(schedule.at(60), now() + schedule.allowed / 10), is_to_be_saved);

  FixedString<PATH_MAX> path;
  Status saved;
  if (is_to_be_saved) {
    const Status finished = guard.attempt(schedule.at(70), [&] {
      saved = save_report(snapshot.report(), settings.report_folder, path);
    });
    if (!finished) saved = finished;
  }

  deliver(guard, schedule, settings, may_use_stderr, [&](ReportStream& out) {
    print_report(guard, schedule, snapshot.report(), symbolizer, settings.is_full, out);
    if (is_to_be_saved) print_saving(out, settings.report_folder, path.view(), saved);
  });

  if (!is_crash) return;
  for (const RollCall::Member& member : roll_call.members()) {
    if (member.answer != nullptr) member.answer->is_reported = true;
  }
  if (waits) waits->arrange_restarts(roll_call.members());
  roll_call.dismiss(incident.is_final ? hold_until_death : hold_for_handler);
}

}  // namespace

void write_report(const Settings& settings, const Incident& incident) {
  const bool is_crash = incident.crash != nullptr;
  if (is_crash) release_address_space();
  sys::allow_spare_pages(is_crash);
  if (!run_on_report_stack([&] { report_on_own_stack(settings, incident); }) &&
      may_write_to_stderr()) {
    static_cast<void>(sys::write_all(STDERR_FILENO, "unspool: no report: out of memory\n"));
  }
  sys::allow_spare_pages(false);
}

}  // namespace unspool::crash
