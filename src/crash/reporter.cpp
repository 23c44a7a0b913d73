#include "crash/reporter.hpp"

#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <climits>

#include "arch/private_stack.hpp"
#include "base/text.hpp"
#include "crash/save.hpp"
#include "crash/signals.hpp"
#include "crash/snapshot.hpp"
#include "report/print.hpp"

namespace unspool::crash {
namespace {

constexpr size_t stack_size = size_t{256} << 10;
constexpr size_t reserve_size = size_t{8} << 20;

std::atomic<void*> reserve;

/// Each step has until some share of the time allowed, so that the last can always print.
struct Schedule {
  Milliseconds start;
  Milliseconds allowed;

  Milliseconds at(int percent) const { return start + allowed * percent / 100; }
};

/// Standard error, which may be a full pipe and may be non-blocking.
class ErrorStream final : public Writer {
 public:
  explicit ErrorStream(Milliseconds deadline) : Writer(storage_), deadline_(deadline) {}

 private:
  Status drain(std::string_view chars) override {
    while (!chars.empty()) {
      const Milliseconds left = deadline_ - now();
      if (left <= 0) return sys::error_from(-EAGAIN);
      pollfd stream{STDERR_FILENO, POLLOUT, 0};
      timespec timeout = to_timespec(left);
      const long ready = sys::call(SYS_ppoll, &stream, 1, &timeout, nullptr);
      if (ready == 0 || ready == -EINTR) continue;
      const long written = sys::call(SYS_write, STDERR_FILENO, chars.data(), chars.size());
      if (written == -EINTR || written == -EAGAIN) continue;
      if (written < 0) return sys::error_from(written);
      chars.remove_prefix(static_cast<size_t>(written));
    }
    return {};
  }

  /// A pipe that polls as writable takes this much without waiting.
  char storage_[PIPE_BUF];
  Milliseconds deadline_;
};

class LookupShield final : public report::Shield {
 public:
  LookupShield(Guard& guard, Milliseconds deadline, Writer& out)
      : guard_(guard), deadline_(deadline), out_(out) {}

  Status run(FunctionRef<void()> work) override {
    // The cause should be out before debug files are read, in case the process is killed then.
    if (std::exchange(is_first_, false)) static_cast<void>(out_.flush());
    return guard_.attempt(deadline_, work);
  }

 private:
  Guard& guard_;
  Milliseconds deadline_;
  Writer& out_;
  bool is_first_ = true;
};

/// Keeps a failed write from leaving a signal that would change how the process ends.
class QuietWrites {
 public:
  QuietWrites() { sys::call(SYS_rt_sigpending, &pending_before_, sizeof(SignalSet)); }
  ~QuietWrites() {
    const SignalSet ours = (set_of(SIGPIPE) | set_of(SIGXFSZ)) & ~pending_before_;
    const timespec at_once{};
    while (sys::call(SYS_rt_sigtimedwait, &ours, nullptr, &at_once, sizeof ours) > 0) continue;
  }

 private:
  SignalSet pending_before_ = 0;
};

/// Running out of descriptors is a common way to crash, and the report needs a few.
class SpareDescriptors {
 public:
  SpareDescriptors() {
    const Result<sys::File> first = sys::File::open("/");
    const Result<sys::File> second = sys::File::open("/");
    if (second || second.error().code != EMFILE) return;
    sys::call(SYS_prlimit64, 0, RLIMIT_NOFILE, nullptr, &limit_);
    const rlimit raised{limit_.rlim_max, limit_.rlim_max};
    is_raised_ = limit_.rlim_cur < limit_.rlim_max &&
                 sys::call(SYS_prlimit64, 0, RLIMIT_NOFILE, &raised, nullptr) == 0;
  }
  ~SpareDescriptors() {
    if (is_raised_) sys::call(SYS_prlimit64, 0, RLIMIT_NOFILE, &limit_, nullptr);
  }

  /// For a thread that will not run the program again: it closes the last few descriptors in a
  /// copy of the table that is its own.
  void take_from_program() const {
    constexpr long close_range = 436;
    constexpr unsigned unshare = 2;
    constexpr rlim_t count = 4;
    if (is_raised_ || limit_.rlim_cur <= STDERR_FILENO + count) return;
    sys::call(close_range, limit_.rlim_cur - count, limit_.rlim_cur - 1, unshare);
  }

 private:
  rlimit limit_{};
  bool is_raised_ = false;
};

void print_report(Guard& guard, const Schedule& schedule, const report::Report& report,
                  Writer& out) {
  LookupShield shield(guard, schedule.at(80), out);
  // The process's shared symbolizer may be what was corrupted.
  symbolize::Symbolizer symbolizer;
  report::print_text(out, report, symbolizer,
                     {.color = report::wants_color(STDERR_FILENO),
                      .source_lines = !is_privileged(),
                      .shield = &shield});
}

void report_on_private_stack(const Settings& settings, const Incident& incident) {
  const Schedule schedule{now(), settings.deadline};
  const QuietWrites quiet;
  const SpareDescriptors spare;
  if (incident.is_final) spare.take_from_program();
  Guard guard(incident.is_final);

  RollCall roll_call;
  Snapshot snapshot;
  Answer self{.context = incident.context, .crash = incident.crash};
  identify(self);
  if (const Status called = roll_call.call(schedule.at(25)); !called) {
    snapshot.warn("other threads cannot be listed", called.error());
  }
  snapshot.take(guard, schedule.at(50), self, roll_call.members());
  const bool is_crash = incident.crash != nullptr;
  if (!is_crash) roll_call.dismiss(0);
  snapshot.explain(guard, std::min(schedule.at(60), now() + schedule.allowed / 10));

  const bool is_to_be_saved = is_crash && !settings.report_folder.empty();
  FixedString<PATH_MAX> path;
  Status saved;
  if (is_to_be_saved) {
    const Status finished = guard.attempt(schedule.at(70), [&] {
      saved = save_report(snapshot.report(), settings.report_folder, path);
    });
    if (!finished) saved = finished;
  }

  ErrorStream out(schedule.at(97));
  static_cast<void>(guard.attempt(schedule.at(97), [&] {
    print_report(guard, schedule, snapshot.report(), out);
    if (is_to_be_saved) print_saving(out, settings.report_folder, path.view(), saved);
    static_cast<void>(out.flush());
  }));

  if (!is_crash) return;
  for (const RollCall::Member& member : roll_call.members()) {
    if (member.answer != nullptr) member.answer->is_reported = true;
  }
  roll_call.dismiss(incident.is_final ? hold_until_death : hold_for_handler);
}

}  // namespace

void write_report(const Settings& settings, const Incident& incident) {
  if (incident.crash != nullptr) sys::unmap_pages(reserve.exchange(nullptr), reserve_size);
  if (!arch::run_on_private_stack(stack_size,
                                  [&] { report_on_private_stack(settings, incident); })) {
    static_cast<void>(sys::write_all(STDERR_FILENO, "unspool: no report: out of memory\n"));
  }
}

void reserve_memory_for_report() {
  sys::unmap_pages(reserve.exchange(sys::map_pages(reserve_size)), reserve_size);
}

}  // namespace unspool::crash
