#include "crash/reporting/guard.hpp"

#include <sys/mman.h>
#include <sys/time.h>

#include <algorithm>
#include <csetjmp>

#include "base/address.hpp"
#include "crash/alternate_stack.hpp"
#include "crash/signals.hpp"

namespace unspool::crash {
namespace {

constexpr Error faulted{ErrorKind::unreadable, "reading it faulted"};
enum Escape : int { by_fault = 1, by_deadline };

constexpr Milliseconds tick_interval = 10;
constexpr size_t signal_stack_size = size_t{32} << 10;

struct Attempt {
  sigjmp_buf escape;
  Milliseconds deadline;
};

std::atomic<int> guarded_thread;
std::atomic<Attempt*> innermost;
/// Indexed by signal.
constinit Action usual_actions[32];
/// Signals that were sent to the guarded thread, to be sent again afterwards.
constinit siginfo_t put_off[32] = {};
std::atomic<bool> may_fill_holes;
std::atomic<bool> has_alarm;
std::atomic<Milliseconds> last_tick;

SignalSet guarded_mask() {
  return ~(fatal_set | set_of(private_signal) | (has_alarm ? set_of(SIGALRM) : 0));
}

/// Puts zeros where a file has been cut from under its mapping, so that the reader goes on to find
/// that part damaged and can do without it.
bool fill_hole(const siginfo_t& info) {
  if (!may_fill_holes || info.si_signo != SIGBUS || info.si_code != BUS_ADRERR) return false;
  const size_t size = sys::page_size();
  return sys::call(SYS_mmap, align_down(to_address(info.si_addr), size), size, PROT_READ,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) >= 0;
}

void on_tick() {
  Attempt* attempt = innermost;
  last_tick = now();
  if (attempt != nullptr && guarded_thread == this_thread_id() && last_tick >= attempt->deadline) {
    siglongjmp(attempt->escape, by_deadline);
  }
}

constexpr Listener tick_listener{[](const siginfo_t&, void*) { on_tick(); }};

/// Needs no room in the kernel's queue of signals, but takes the program's own alarm for good.
bool tick_by_alarm() {
  Action action = make_action([](int, siginfo_t*, void*) { on_tick(); });
  action.flags &= ~uint64_t{SA_ONSTACK};
  const timeval interval{0, tick_interval * 1000};
  const itimerval times{interval, interval};
  return action.has_handler() && set_action(SIGALRM, action) &&
         sys::call(SYS_setitimer, ITIMER_REAL, &times, nullptr) == 0;
}

void on_fault(int signal, siginfo_t* info, void* context) {
  if (Guard::takes(*info)) return;
  const bool is_guarded = guarded_thread == this_thread_id();
  const Action usual = usual_actions[signal];
  if (usual.has_handler()) return usual.handler(signal, info, context);

  // This signal may end the process, so let the report finish first.
  for (int thread = guarded_thread; !is_guarded && is_thread_of_this_process(thread);
       thread = guarded_thread) {
    wait_while(guarded_thread, thread, tick_interval);
  }
  set_action(signal, usual);
  send_again(*info);
}

void intercept(int signal, bool has_signal_stack) {
  const Action usual = action_of(signal);
  // A fork during a report leaves the child with ours.
  if (usual.handler == on_fault) return;
  // The relay asks us first.
  if (has_signal_stack && relay_handlers.contains(reinterpret_cast<Address>(usual.handler))) return;
  usual_actions[signal] = usual;
  // Other threads' handlers must run on the stack and with the mask that they asked for.
  Action action = usual.has_handler() ? usual : make_action(on_fault);
  if (!action.has_handler()) return;
  action.handler = on_fault;
  action.flags = (action.flags | SA_SIGINFO) & ~uint64_t{SA_RESETHAND};
  if (!has_signal_stack) action.flags &= ~uint64_t{SA_ONSTACK};
  set_action(signal, action);
}

}  // namespace

Guard::Guard(bool is_final) {
  // If we may not ask, the alternate stack may be in use by the handler that has brought us here.
  has_signal_stack_ = sys::call(SYS_sigaltstack, nullptr, &former_stack_) == 0;
  if (has_signal_stack_ &&
      ((former_stack_.ss_flags & SS_DISABLE) != 0 || !is_large_enough(former_stack_))) {
    signal_stack_ = sys::map_pages(signal_stack_size);
    const stack_t stack{.ss_sp = signal_stack_, .ss_flags = 0, .ss_size = signal_stack_size};
    has_signal_stack_ =
        signal_stack_ != nullptr && sys::call(SYS_sigaltstack, &stack, nullptr) == 0;
  }
  may_fill_holes = is_final;
  innermost = nullptr;
  last_tick = now();
  guarded_thread = this_thread_id();
  for (const int signal : fatal_signals) intercept(signal, has_signal_stack_);
  if (listen(tick_listener, has_signal_stack_)) {
    timer_ = send_every(tick_interval, private_signal, &tick_listener);
  }
  // Without a timer, deadlines are still checked between attempts.
  has_alarm = timer_ < 0 && is_final && tick_by_alarm();
  set_signal_mask(guarded_mask());
}

Guard::~Guard() {
  if (timer_ >= 0) sys::call(SYS_timer_delete, timer_);
  if (const itimerval never{}; has_alarm) sys::call(SYS_setitimer, ITIMER_REAL, &never, nullptr);
  set_signal_mask(every_signal);
  for (const int signal : fatal_signals) {
    if (action_of(signal).handler == on_fault) set_action(signal, usual_actions[signal]);
    if (put_off[signal].si_signo != 0) send_again(std::exchange(put_off[signal], {}));
  }
  guarded_thread = 0;
  if (signal_stack_ != nullptr) {
    sys::call(SYS_sigaltstack, &former_stack_, nullptr);
    sys::unmap_pages(signal_stack_, signal_stack_size);
  }
}

bool Guard::takes(const siginfo_t& info) {
  if (guarded_thread == 0 || !is_fatal(info.si_signo) || guarded_thread != this_thread_id()) {
    return false;
  }
  const bool is_own_doing =
      !was_sent(info) || (info.si_signo == SIGABRT && info.si_pid == this_process_id());
  if (Attempt* attempt = innermost; attempt != nullptr && is_own_doing) {
    if (fill_hole(info)) return true;
    siglongjmp(attempt->escape, by_fault);
  }
  if (was_sent(info)) put_off[info.si_signo] = info;
  return was_sent(info);
}

Status Guard::attempt(Milliseconds deadline, FunctionRef<void()> work) {
  Attempt* const outer = innermost;
  Attempt attempt;
  attempt.deadline = outer == nullptr ? deadline : std::min(deadline, outer->deadline);
  // Reading the clock takes longer than most attempts.
  const bool is_far_off = timer_ >= 0 && attempt.deadline - last_tick > 100 * tick_interval;
  if (!is_far_off && now() >= attempt.deadline) return out_of_time;

  const auto escaped = [outer](Error error) {
    innermost = outer;
    set_signal_mask(guarded_mask());
    return error;
  };
  switch (sigsetjmp(attempt.escape, 0)) {
    case by_fault:
      return escaped(faulted);
    case by_deadline:
      return escaped(out_of_time);
    default:
      break;
  }
  innermost = &attempt;
  work();
  innermost = outer;
  return {};
}

}  // namespace unspool::crash
