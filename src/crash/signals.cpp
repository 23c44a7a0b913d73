#include "crash/signals.hpp"

#include <cerrno>

#include "arch/host.hpp"
#include "base/system.hpp"

namespace unspool::crash {
namespace {

constexpr uint64_t has_restorer = 0x04000000;

std::atomic<const Listener*> listeners[2];
std::atomic<Handler> library_handler;

void on_private_signal(int signal, siginfo_t* info, void* context) {
  if (info->si_code == SI_QUEUE || info->si_code == SI_TIMER) {
    for (const std::atomic<const Listener*>& slot : listeners) {
      const Listener* listener = slot;
      if (listener != nullptr && listener == info->si_value.sival_ptr) {
        return listener->receive(context);
      }
    }
  }
  if (const Handler handler = library_handler) handler(signal, info, context);
}

}  // namespace

Action action_of(int signal) {
  Action action;
  sys::call(SYS_rt_sigaction, signal, nullptr, &action, sizeof(SignalSet));
  return action;
}

void set_action(int signal, const Action& action) {
  sys::call(SYS_rt_sigaction, signal, &action, nullptr, sizeof(SignalSet));
}

Action make_action(Handler handler) {
  Action action{handler, SA_SIGINFO | SA_ONSTACK | SA_RESTART, nullptr, every_signal};
  for (const int signal : fatal_signals) {
    if (const Action model = action_of(signal); (model.flags & has_restorer) != 0) {
      action.flags |= has_restorer;
      action.restorer = model.restorer;
      return action;
    }
  }
  // AArch64 returns through the vDSO.
  return arch::host.has_link_register() ? action : Action{};
}

SignalSet set_signal_mask(SignalSet mask) {
  SignalSet former = 0;
  sys::call(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &former, sizeof mask);
  return former;
}

void unblock_faults() {
  SignalSet faults = 0;
  for (const int signal : fault_signals) faults |= set_of(signal);
  sys::call(SYS_rt_sigprocmask, SIG_UNBLOCK, &faults, nullptr, sizeof faults);
}

int this_process_id() { return static_cast<int>(sys::call(SYS_getpid)); }
int this_thread_id() { return static_cast<int>(sys::call(SYS_gettid)); }

bool is_thread_of_this_process(int thread) {
  return thread != 0 && sys::call(SYS_tgkill, this_process_id(), thread, 0) != -ESRCH;
}

bool try_to_claim(std::atomic<int>& holder) {
  int former = holder;
  return !is_thread_of_this_process(former) &&
         holder.compare_exchange_strong(former, this_thread_id());
}

void send_again(const siginfo_t& info) {
  const int process = this_process_id();
  const int thread = this_thread_id();
  if (sys::call(SYS_rt_tgsigqueueinfo, process, thread, info.si_signo, &info) < 0) {
    sys::call(SYS_tgkill, process, thread, info.si_signo);
  }
}

int send_every(Milliseconds interval, int signal, const void* value) {
  // The kernel's `sigevent`, whose thread field the C libraries name differently.
  const struct {
    const void* value;
    int signal;
    int method;
    int thread;
    int padding[11];
  } event{value, signal, SIGEV_THREAD_ID, this_thread_id()};
  int timer = -1;
  if (sys::call(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) < 0) return -1;
  const itimerspec times{to_timespec(interval), to_timespec(interval)};
  sys::call(SYS_timer_settime, timer, 0, &times, nullptr);
  return timer;
}

bool listen(const Listener& listener) {
  for (std::atomic<const Listener*>& slot : listeners) {
    if (slot == nullptr) slot = &listener;
    if (slot == &listener) break;
  }
  // The handler stays for good, since a thread may take a signal long after it was sent.
  const Action current = action_of(private_signal);
  if (current.handler == on_private_signal) return true;
  const Action ours = make_action(on_private_signal);
  if (!ours.has_handler()) return false;
  library_handler = current.has_handler() ? current.handler : nullptr;
  set_action(private_signal, ours);
  return action_of(private_signal).handler == on_private_signal;
}

bool notify(int thread, const Listener& listener) {
  siginfo_t info{};
  info.si_signo = private_signal;
  info.si_code = SI_QUEUE;
  info.si_value.sival_ptr = const_cast<Listener*>(&listener);
  return sys::call(SYS_rt_tgsigqueueinfo, this_process_id(), thread, private_signal, &info) == 0;
}

}  // namespace unspool::crash
