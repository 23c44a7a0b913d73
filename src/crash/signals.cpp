#include "crash/signals.hpp"

#include <pthread.h>
#include <ucontext.h>

#include <cerrno>

#include "arch/host.hpp"
#include "arch/private_stack.hpp"
#include "arch/signal_frame.hpp"
#include "base/system.hpp"
#include "crash/reserve.hpp"
#include "process/local/loader.hpp"

namespace unspool::crash {
namespace {

constexpr uint64_t has_restorer = 0x04000000;

std::atomic<const Listener*> listeners[4];
std::atomic<const Listener*> listener_to_any;
std::atomic<Handler> library_handler;

const Listener* listener_for(const siginfo_t& info) {
  if (info.si_code == SI_USER) return listener_to_any;
  for (const std::atomic<const Listener*>& slot : listeners) {
    if (info.si_code == SI_TIMER && slot == info.si_value.sival_ptr) return slot;
  }
  return nullptr;
}

void on_private_signal(int signal, siginfo_t* info, void* context) {
  [[maybe_unused]] const arch::AlignmentChecksOff unchecked;
  if (const Listener* listener = listener_for(*info)) {
    return run_with_room(context, [&] { listener->receive(*info, context); });
  }
  if (const Handler handler = library_handler) handler(signal, info, context);
}

SignalSet change_mask(int how, SignalSet signals) {
  SignalSet former = 0;
  sys::direct_call(SYS_rt_sigprocmask, how, &signals, &former, sizeof signals);
  return former;
}

}  // namespace

SignalSet needed_set() {
  static constinit std::atomic<SignalSet> known{0};
  if (known.load(std::memory_order_relaxed) == 0) [[unlikely]] {
    const unsigned release = process::glibc_release();
    known.store(release != 0 && release < 41 ? fault_set : fatal_set, std::memory_order_relaxed);
  }
  return known.load(std::memory_order_relaxed);
}

Action action_of(int signal) {
  Action action;
  sys::direct_call(SYS_rt_sigaction, signal, nullptr, &action, sizeof(SignalSet));
  return action;
}

bool set_action(int signal, const Action& action) {
  return sys::direct_call(SYS_rt_sigaction, signal, &action, nullptr, sizeof(SignalSet)) == 0;
}

bool is_unmapped(Address address) {
  constexpr int no_operation = -1;
  return address < sys::min_page_size ||
         sys::direct_call(SYS_rt_sigprocmask, no_operation, align_down(address, 8), nullptr, 8) ==
             -EFAULT;
}

bool is_writable_below(Address sp, uint64_t depth) {
  // Asks the kernel to store the mask there.
  const Address place = align_down(sp - arch::red_zone_size - depth, 8);
  return sys::direct_call(SYS_rt_sigprocmask, SIG_BLOCK, nullptr, place, 8) != -EFAULT;
}

bool keeps_signals_off_its_stacks() {
  // Go interrupts its goroutines with this signal.
  const Action action = action_of(SIGURG);
  return action.has_handler() && (action.flags & SA_ONSTACK) != 0;
}

bool has_lost_details(const siginfo_t& info) {
  return info.si_code == SI_USER && info.si_pid == 0 && soft_limit(RLIMIT_SIGPENDING) == 0;
}

bool is_from_this_process(const siginfo_t& info) {
  return was_sent(info) && (info.si_pid == this_process_id() || has_lost_details(info));
}

void run_with_room(const void* context, FunctionRef<void()> work) {
  constexpr uint64_t least_room = 1536;
  const stack_t& alternate = static_cast<const ucontext_t*>(context)->uc_stack;
  const Address bottom = to_address(alternate.ss_sp);
  if (to_address(&work) - bottom >= least_room) return work();
  const Address sp = arch::interrupted_sp(context);
  if (sp - bottom <= alternate.ss_size || !is_writable_below(sp, least_room)) return work();
  arch::switch_stack(align_down(sp - arch::red_zone_size, 16), work);
}

bool may_call(long number) {
  const auto is_allowed = sys::is_call_allowed.load();
  return is_allowed == nullptr || is_allowed(number, {});
}

bool may_return_from_handler() { return may_call(SYS_rt_sigreturn); }

Action make_action(Handler handler) {
  if (!may_return_from_handler()) return {};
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

SignalSet set_signal_mask(SignalSet mask) { return change_mask(SIG_SETMASK, mask); }
SignalSet block(SignalSet signals) { return change_mask(SIG_BLOCK, signals); }
SignalSet unblock(SignalSet signals) { return change_mask(SIG_UNBLOCK, signals); }

SignalSet pending_signals() {
  SignalSet pending = 0;
  sys::direct_call(SYS_rt_sigpending, &pending, sizeof pending);
  return pending;
}

bool discard_pending(SignalSet signals) {
  const timespec at_once{};
  bool was_pending = false;
  while (sys::direct_call(SYS_rt_sigtimedwait, &signals, nullptr, &at_once, sizeof signals) > 0) {
    was_pending = true;
  }
  return was_pending;
}

int this_process_id() {
  const long id = sys::direct_call(SYS_getpid);
  return id > 0 ? static_cast<int>(id) : noted_process_id.load();
}

int this_thread_id() {
  const long id = sys::direct_call(SYS_gettid);
  return id > 0 ? static_cast<int>(id) : noted_thread_id();
}

int noted_thread_id() {
  // The kernel makes a thread's clock from the complement of its ID.
  clockid_t clock = 0;
  pthread_getcpuclockid(pthread_self(), &clock);
  return ~(clock >> 3);
}

bool is_thread_of_this_process(int thread) {
  return thread != 0 && sys::direct_call(SYS_tgkill, this_process_id(), thread, 0) != -ESRCH;
}

bool try_to_claim(std::atomic<int>& holder) {
  int former = holder;
  return !is_thread_of_this_process(former) &&
         holder.compare_exchange_strong(former, this_thread_id());
}

void send_again(const siginfo_t& info) {
  const int process = this_process_id();
  const int thread = this_thread_id();
  if (sys::direct_call(SYS_rt_tgsigqueueinfo, process, thread, info.si_signo, &info) < 0 &&
      sys::direct_call(SYS_tgkill, process, thread, info.si_signo) < 0) {
    sys::direct_call(SYS_kill, process, info.si_signo);
  }
}

void send_to_process_again(const siginfo_t& info) {
  const int process = this_process_id();
  if (sys::direct_call(SYS_rt_sigqueueinfo, process, info.si_signo, &info) < 0) {
    sys::direct_call(SYS_kill, process, info.si_signo);
  }
}

int start_timer(clockid_t clock, const itimerspec& times, int signal, const void* value) {
  // The kernel's `sigevent`, whose thread field the C libraries name differently.
  const struct {
    const void* value;
    int signal;
    int method;
    int thread;
    int padding[11];
  } event{value, signal, SIGEV_THREAD_ID, this_thread_id()};
  int timer = -1;
  if (sys::direct_call(SYS_timer_create, clock, &event, &timer) < 0) return -1;
  if (sys::direct_call(SYS_timer_settime, timer, 0, &times, nullptr) == 0) return timer;
  sys::direct_call(SYS_timer_delete, timer);
  return -1;
}

bool listen(const Listener& listener, bool on_alternate_stack) {
  for (std::atomic<const Listener*>& slot : listeners) {
    const Listener* holder = nullptr;
    if (slot.compare_exchange_strong(holder, &listener) || holder == &listener) break;
  }
  // The handler stays for good, since a thread may take a signal long after it was sent.
  const Action current = action_of(private_signal);
  const bool is_ours = current.handler == on_private_signal;
  if (is_ours && ((current.flags & SA_ONSTACK) != 0) == on_alternate_stack) return true;
  Action ours = make_action(on_private_signal);
  if (!ours.has_handler()) return false;
  if (!on_alternate_stack) ours.flags &= ~uint64_t{SA_ONSTACK};
  if (!is_ours) library_handler = current.has_handler() ? current.handler : nullptr;
  set_action(private_signal, ours);
  return action_of(private_signal).handler == on_private_signal;
}

bool has_met_library_handler() { return library_handler != nullptr; }

void exchange_private_action(const Action* action, Action* former) {
  const Handler earlier = library_handler;
  if (action != nullptr) library_handler = action->has_handler() ? action->handler : nullptr;
  if (former == nullptr) return;
  *former = earlier != nullptr ? make_action(earlier) : Action();
}

long notify(int thread, const Listener& listener) {
  siginfo_t info{};
  info.si_signo = private_signal;
  // `exec` discards the pending signals that have this code. Any other would kill the new program.
  info.si_code = SI_TIMER;
  info.si_value.sival_ptr = const_cast<Listener*>(&listener);
  return sys::direct_call(SYS_rt_tgsigqueueinfo, this_process_id(), thread, private_signal, &info);
}

bool notify_any(const Listener& listener) {
  listener_to_any = &listener;
  return sys::direct_call(SYS_kill, this_process_id(), private_signal) == 0;
}

}  // namespace unspool::crash
