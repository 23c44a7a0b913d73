#include "crash/reporting/roll_call.hpp"

#include <sys/prctl.h>

#include <algorithm>
#include <cerrno>

#include "arch/signal_frame.hpp"
#include "crash/reporting/interrupted_waits.hpp"
#include "crash/signals.hpp"
#include "process/module.hpp"

namespace unspool::crash {
namespace {

/// A thread may block the signal for a moment, as the C library does while it starts another.
constexpr Milliseconds patience_with_blockers = 500;
constexpr Milliseconds patience_with_unlisted = 100;
constexpr Milliseconds check_interval = 5;
/// A delayed dismissal wakes nobody, so it is noticed only this soon.
constexpr Milliseconds longest_sleep = 200;

/// Ends the list of answers while a roll call is open; at other times the list is null.
constinit StoppedThread end_of_answers;
std::atomic<StoppedThread*> newest_answer;

void on_summons(const siginfo_t& /*info*/, void* context) {
  StoppedThread answer{.context = context};
  answer_roll_call(answer);
}

constexpr Listener summons{on_summons};

/// Without wrappers we cannot know of an alternate stack that is too small for a signal's frame.
/// The kernel raises SIGSEGV in place of a summons there. While this lives, that signal is handled
/// on the thread's own stack, and taken as the summons.
class TinyStackRescue {
 public:
  explicit TinyStackRescue(const StoppedThread& self) {
    if (is_preloaded() || may_overflow_too(self) || keeps_signals_off_its_stacks()) return;
    const Action current = action_of(SIGSEGV);
    if (!current.has_handler() || current.handler == on_fault) return;
    usual = current;
    Action action = current;
    action.handler = on_fault;
    action.flags &= ~uint64_t{SA_ONSTACK};
    set_action(SIGSEGV, action);
  }
  TinyStackRescue(const TinyStackRescue&) = delete;
  TinyStackRescue& operator=(const TinyStackRescue&) = delete;
  ~TinyStackRescue() {
    if (action_of(SIGSEGV).handler == on_fault) set_action(SIGSEGV, usual);
  }

 private:
  /// Threads that run the same code often overflow together, and would then have no stack.
  static bool may_overflow_too(const StoppedThread& self) {
    constexpr uint64_t reach = uint64_t{1} << 20;
    return self.crash != nullptr && self.crash->si_signo == SIGSEGV &&
           to_address(self.crash->si_addr) - arch::interrupted_sp(self.context) + reach < 2 * reach;
  }

  /// A real fault with this code comes again when the thread goes on.
  static void on_fault(int signal, siginfo_t* info, void* context) {
    if (info->si_code != SI_KERNEL) return usual.handler(signal, info, context);
    const ScopedSignalMask blocked(every_signal);
    on_summons(*info, context);
  }

  static inline constinit Action usual;
};

}  // namespace

void identify(StoppedThread& answer) {
  answer.thread = this_thread_id();
  sys::direct_call(SYS_prctl, PR_GET_NAME, answer.name);
}

void answer_roll_call(StoppedThread& answer) {
  identify(answer);
  WaitStandIn stand_in(answer);
  answer.next = newest_answer;
  do {
    if (answer.next == nullptr) return;
  } while (!newest_answer.compare_exchange_weak(answer.next, &answer));
  while (answer.is_dismissed == 0) {
    if (!stand_in.sleep(longest_sleep)) wait_while(answer.is_dismissed, 0, longest_sleep);
  }
  for (Milliseconds left = answer.resume_at - now(); left > 0; left = answer.resume_at - now()) {
    if (!stand_in.sleep(left)) sleep_until(answer.resume_at);
  }
  stand_in.finish();
}

Status RollCall::call(const StoppedThread& self, Milliseconds deadline, bool on_alternate_stacks) {
  newest_taken_ = &end_of_answers;
  newest_answer = &end_of_answers;
  if (!listen(summons, on_alternate_stacks)) {
    return Error{ErrorKind::system, "no signal is available"};
  }
  const TinyStackRescue rescue(self);
  is_crash_ = self.crash != nullptr;
  const Status listed = summon_listed(deadline);
  process_.tasks().close();
  if (!listed) summon_unlisted(deadline);
  return listed;
}

Status RollCall::summon_listed(Milliseconds deadline) {
  process::Tasks& tasks = process_.tasks();
  UNSPOOL_CHECK(tasks.open(process::Module::this_process));
  const int self = this_thread_id();
  bool is_listed = false;
  UNSPOOL_CHECK(process_.for_each_thread(
      [&](const process::Thread& thread) { is_listed |= thread.id == self; }));
  // A listing can skip a thread while others end.
  if (!is_listed && process::is_dead(tasks.state(self))) {
    return Error{ErrorKind::system, "/proc is that of another PID namespace"};
  }
  // A thread may start another before it stops.
  for (;;) {
    UNSPOOL_TRY(newcomers, summon_newcomers());
    if (newcomers == 0) return {};
    if (std::exchange(is_any_unreached_, false)) summon_unlisted(deadline);
    wait_for_answers(tasks, deadline);
    if (now() >= deadline) return {};
  }
}

void RollCall::dismiss(Milliseconds delay) {
  const Milliseconds resume_at = now() + delay;
  StoppedThread* answer = newest_answer.exchange(nullptr);
  while (answer != nullptr && answer != &end_of_answers) {
    StoppedThread* dismissed = std::exchange(answer, answer->next);
    dismissed->resume_at = resume_at;
    dismissed->is_dismissed = 1;
    if (delay == 0) wake(&dismissed->is_dismissed);
  }
}

RollCall::Member* RollCall::find(int thread, size_t among) const {
  const std::span<Member> known = members_.span().first(among);
  const auto found = std::ranges::lower_bound(known, thread, {}, &Member::thread);
  return found != known.end() && found->thread == thread ? &*found : nullptr;
}

void RollCall::sort_members() { std::ranges::sort(members_, {}, &Member::thread); }

Result<size_t> RollCall::summon_newcomers() {
  const int self = this_thread_id();
  const size_t known = members_.size();
  const Status listed = process_.for_each_thread([&](const process::Thread& found) {
    const int thread = found.id;
    if (thread != self && find(thread, known) == nullptr) {
      // One that cannot be reported must still be stopped.
      static_cast<void>(members_.push_back({thread}));
      const long answer = notify(thread, summons);
      is_any_unreached_ |= answer < 0 && answer != -ESRCH;
    }
  });
  sort_members();
  UNSPOOL_CHECK(listed);
  return members_.size() - known;
}

void RollCall::summon_unlisted(Milliseconds deadline) {
  // Such a signal would outlive an exec, and kill a healthy program.
  if (!is_crash_) return;
  // A thread that has answered blocks the signal, so each goes to a new one, until none is left.
  const ScopedSignalMask blocked(every_signal);
  for (bool is_answered = true; is_answered && now() < deadline;) {
    const StoppedThread* before = newest_answer;
    const Milliseconds until = now() + patience_with_unlisted;
    if (!notify_any(summons)) break;
    for (int spins = 0; newest_answer == before && now() < until; ++spins) {
      spins < 100 ? static_cast<void>(sys::direct_call(SYS_sched_yield)) : sleep_until(now() + 1);
    }
    is_answered = newest_answer != before;
  }
  discard_pending(set_of(private_signal));
  take_answers();
}

void RollCall::take_answers() {
  StoppedThread* const newest = newest_answer;
  for (StoppedThread* answer = newest; answer != newest_taken_; answer = answer->next) {
    if (Member* member = find(answer->thread, members_.size())) {
      member->answer = answer;
    } else if (members_.push_back({answer->thread, answer})) {
      sort_members();
    } else {
      continue;
    }
    ++answer_count_;
  }
  newest_taken_ = newest;
}

void RollCall::wait_for_answers(process::Tasks& tasks, Milliseconds deadline) {
  const Milliseconds start = now();
  Milliseconds next_check = start + check_interval;
  for (take_answers(); answer_count_ < members_.size() && now() < deadline; take_answers()) {
    if (now() < next_check) {
      sleep_until(now() + 1);
      continue;
    }
    next_check = now() + check_interval;
    const auto may_yet_answer = [&](const Member& member) {
      if (member.answer != nullptr) return false;
      const char state = tasks.state(member.thread);
      if (process::is_dead(state)) return false;
      // The signal would have woken a sleeper that could take it.
      const SignalSet blocked = tasks.status_field(member.thread, "SigBlk", 16).value_or(0);
      const bool is_blocker = state == 'S' || (blocked & set_of(private_signal)) != 0;
      return !is_blocker || now() < start + patience_with_blockers;
    };
    if (std::ranges::none_of(members_, may_yet_answer)) break;
  }
  take_answers();
}

}  // namespace unspool::crash
