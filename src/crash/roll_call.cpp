#include "crash/roll_call.hpp"

#include <sys/prctl.h>

#include <algorithm>

#include "crash/signals.hpp"
#include "target/module.hpp"

namespace unspool::crash {
namespace {

/// A thread may block the signal for a moment, as the C library does while it starts another.
constexpr Milliseconds patience_with_blockers = 500;
constexpr Milliseconds check_interval = 5;
/// A delayed dismissal wakes nobody, so it is noticed only this soon.
constexpr Milliseconds longest_sleep = 200;

/// Ends the list of answers while a roll call is open; at other times the list is null.
constinit Answer end_of_answers;
std::atomic<Answer*> newest_answer;

void on_summons(void* context) {
  Answer answer{.context = context};
  answer_roll_call(answer);
}

constexpr Listener summons{on_summons};

}  // namespace

void identify(Answer& answer) {
  answer.thread = this_thread_id();
  sys::call(SYS_prctl, PR_GET_NAME, answer.name);
}

void answer_roll_call(Answer& answer) {
  identify(answer);
  answer.next = newest_answer;
  do {
    if (answer.next == nullptr) return;
  } while (!newest_answer.compare_exchange_weak(answer.next, &answer));
  while (answer.is_dismissed == 0) wait_while(answer.is_dismissed, 0, longest_sleep);
  sleep_until(answer.resume_at);
}

Status RollCall::call(Milliseconds deadline) {
  newest_taken_ = &end_of_answers;
  newest_answer = &end_of_answers;
  if (!listen(summons)) return Error{ErrorKind::system, "no signal is available"};
  target::Tasks tasks;
  UNSPOOL_CHECK(tasks.open(target::Module::this_process));
  const int self = this_thread_id();
  bool is_listed = false;
  UNSPOOL_CHECK(tasks.for_each([&](int thread) { is_listed |= thread == self; }));
  // A listing can skip a thread while others end.
  if (!is_listed && has_ended(tasks.state(self))) {
    return Error{ErrorKind::system, "/proc is that of another PID namespace"};
  }
  // A thread may start another before it stops.
  for (;;) {
    UNSPOOL_TRY(newcomers, summon_newcomers(tasks));
    if (newcomers == 0) return {};
    wait_for_answers(tasks, deadline);
    if (now() >= deadline) return {};
  }
}

void RollCall::dismiss(Milliseconds delay) {
  const Milliseconds resume_at = now() + delay;
  Answer* answer = newest_answer.exchange(nullptr);
  while (answer != nullptr && answer != &end_of_answers) {
    Answer* dismissed = std::exchange(answer, answer->next);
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

Result<size_t> RollCall::summon_newcomers(const target::Tasks& tasks) {
  const int self = this_thread_id();
  const size_t known = members_.size();
  const Status listed = tasks.for_each([&](int thread) {
    if (thread != self && find(thread, known) == nullptr && members_.push_back({thread})) {
      notify(thread, summons);
    }
  });
  sort_members();
  UNSPOOL_CHECK(listed);
  return members_.size() - known;
}

void RollCall::take_answers() {
  Answer* const newest = newest_answer;
  for (Answer* answer = newest; answer != newest_taken_; answer = answer->next) {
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

void RollCall::wait_for_answers(target::Tasks& tasks, Milliseconds deadline) {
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
      if (has_ended(state)) return false;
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
