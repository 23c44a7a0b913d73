#include "crash/handler.hpp"

#include <ucontext.h>

#include <cerrno>

#include "arch/registers.hpp"
#include "crash/annotations.hpp"
#include "crash/handler_scope.hpp"
#include "crash/reporting/report_once.hpp"
#include "crash/reserve.hpp"
#include "crash/signals.hpp"
#include "process/local/local_memory.hpp"

namespace unspool::crash {
namespace {

constexpr Settings default_settings{.deadline = default_deadline};
constinit std::atomic<const Settings*> settings{&default_settings};
constinit Settings first_settings;
constinit Arena settings_arena;
std::atomic<int> installing_thread;

/// What the program had before us, indexed by signal.
constinit struct sigaction earlier_actions[65] = {};
/// The signals that an earlier handler has been given after a report. If one comes again, that
/// handler got over it, as a collector's or a virtual machine's does all day.
std::atomic<SignalSet> survived;
std::atomic<bool> has_unblocked_abort;

/// Only `sigfillset` names this signal, which Linux never raises.
bool blocks_everything(SignalSet mask) { return (mask & set_of(SIGSTKFLT)) != 0; }

/// Whether the signal would have stayed pending, for `sigwait` or `signalfd`, had we not unblocked
/// it here or in the thread whose mask this one has inherited.
bool is_blocked_by_program(const siginfo_t& info, const void* context) {
  return info.si_signo == SIGABRT && has_unblocked_abort && was_sent(info) &&
         !is_for_one_thread(info) && blocks_everything(mask_in(context));
}

bool has_handler(const struct sigaction& action) {
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

/// Whether the kernel would have found the stack too full to call this handler.
bool lacks_stack(const struct sigaction& action, const void* context) {
  constexpr uint64_t smallest_frame = 1024;
  return (action.sa_flags & SA_ONSTACK) == 0 &&
         !is_writable_below(arch::interrupted_sp(context), smallest_frame);
}

/// Calls the earlier handler as the kernel would have.
void call_earlier_handler(int signal, siginfo_t* info, void* context) {
  const struct sigaction& earlier = earlier_actions[signal];
  SignalSet mask = load<SignalSet>(&earlier.sa_mask) | mask_in(context);
  if ((earlier.sa_flags & SA_NODEFER) == 0) mask |= set_of(signal);
  if (is_fatal(signal) && (earlier.sa_flags & SA_RESETHAND) != 0) set_action(signal, {});
  const ScopedSignalMask as_asked(mask);
  earlier.sa_sigaction(signal, info, context);
}

/// The address of a use after free may have been mapped again since, even by the report.
bool will_fault_again(const siginfo_t& info) {
  const bool is_bad_address =
      (info.si_signo == SIGSEGV && (info.si_code == SEGV_MAPERR || info.si_code == SEGV_ACCERR)) ||
      (info.si_signo == SIGBUS && info.si_code == BUS_ADRERR);
  return is_bad_address && !process::is_readable(to_address(info.si_addr));
}

/// The kernel spares the first process of a PID namespace, such as a container's, every signal that
/// is sent to it and has the default action.
bool is_first_process() { return this_process_id() == 1; }

/// Returns whether the process is sure to die.
bool handle(int signal, siginfo_t* info, void* context) {
  if (is_blocked_by_program(*info, context)) {
    set_mask_in(context, mask_in(context) | set_of(signal));
    send_to_process_again(*info);
    return false;
  }
  if (!has_handler(earlier_actions[signal]) || lacks_stack(earlier_actions[signal], context)) {
    bool is_dying = false;
    run_with_room(context, [&] {
      const HandlerScope scope;
      is_dying = !is_spared(*info);
      if (!is_dying) return;
      report_once(*settings, {info, context, true});
      die_on_return(*info, context);
    });
    return is_dying;
  }
  if ((survived & set_of(signal)) == 0 || signal == SIGABRT) {
    report_incident({info, context, false});
    survived |= set_of(signal);
    call_earlier_handler(signal, info, context);
    forget_last_crash();
    return false;
  }
  call_earlier_handler(signal, info, context);
  const bool has_given_up = !action_of(signal).has_handler();
  if (has_given_up) report_incident({info, context, false});
  return false;
}

/// For a later handler that calls ours with the signal's number alone, as `signal` invites.
[[gnu::noinline]] bool handle_without_details(int signal) {
  siginfo_t info{};
  info.si_signo = signal;
  info.si_code = SI_TKILL;
  info.si_pid = this_process_id();
  arch::Registers registers{};
  arch::save_registers(registers);
  ucontext_t context{};
  for (size_t index = 0; index < arch::host.register_count; ++index) {
    std::memcpy(reinterpret_cast<char*>(&context) + arch::host.context_offsets[index],
                &registers[index], sizeof(uint64_t));
  }
  return handle(signal, &info, &context);
}

bool are_details_of(int signal, const siginfo_t* info, const void* context) {
  const auto is_readable = [](const void* start, size_t size) {
    return to_address(start) % alignof(void*) == 0 && !is_unmapped(to_address(start)) &&
           !is_unmapped(to_address(start) + size - 1);
  };
  return is_readable(info, sizeof *info) && info->si_signo == signal &&
         is_readable(context, offsetof(ucontext_t, uc_sigmask) + sizeof(SignalSet));
}

void on_fatal_signal(int signal, siginfo_t* info, void* context) {
  [[maybe_unused]] const arch::AlignmentChecksOff unchecked;
  // Another handler may be the caller, with a mask of its own.
  const SignalSet mask = block(every_signal);
  const bool is_dying = are_details_of(signal, info, context) ? handle(signal, info, context)
                                                              : handle_without_details(signal);
  set_signal_mask(is_dying ? mask | late_signals(signal) : mask);
}

void on_dump_signal(int signal, siginfo_t* info, void* context) {
  report_incident({nullptr, context, false});
  if (has_handler(earlier_actions[signal])) call_earlier_handler(signal, info, context);
}

/// A thread that has not crashed, and that we could not stop, may return from `main` meanwhile.
[[gnu::destructor]] void before_exit() { wait_while_dying(); }

/// Goes through the C library, so that sanitizers and libunspool-crash.so know of it.
void take_over(int signal, Handler handler) {
  struct sigaction& earlier = earlier_actions[signal];
  sigaction(signal, nullptr, &earlier);
  // Programs that this one starts inherit an ignored signal, but not a handler.
  if (is_fatal(signal) && earlier.sa_handler == SIG_IGN) return;
  struct sigaction ours{};
  ours.sa_sigaction = handler;
  ours.sa_flags = SA_SIGINFO | SA_RESTART;
  // A dump can do without the alternate stack, which may be too small for any signal.
  if (is_fatal(signal) || keeps_signals_off_its_stacks()) ours.sa_flags |= SA_ONSTACK;
  // Unlike `sigfillset`, this includes `private_signal`.
  std::memset(&ours.sa_mask, 0xff, sizeof ours.sa_mask);
  sigaction(signal, &ours, nullptr);
}

Status install_alone(const Settings& chosen) {
  const Settings* former = settings;
  UNSPOOL_CHECK(prepare_reports(chosen));
  if (former == &default_settings && !is_preloaded()) {
    for (const int signal : fatal_signals) take_over(signal, on_fatal_signal);
  }
  if (const int old = former->dump_signal; old != dump_signal()) {
    struct sigaction current{};
    if (old != 0 && sigaction(old, nullptr, &current) == 0 &&
        current.sa_sigaction == on_dump_signal) {
      sigaction(old, &earlier_actions[old], nullptr);
    }
    if (dump_signal() != 0) take_over(dump_signal(), on_dump_signal);
  }
  return {};
}

}  // namespace

Status prepare_reports(const Settings& chosen) {
  UNSPOOL_TRY(completed, complete(chosen, settings_arena));
  // The first time takes no memory of the arena's, which most programs then never map.
  const bool is_first = settings == &default_settings;
  const Settings* next =
      is_first ? &(first_settings = completed) : settings_arena.create<Settings>(completed);
  if (next == nullptr) return sys::error_from(-ENOMEM);
  settings = next;
  if (is_first) {
    for (const auto& [key, value] : next->annotations) {
      if (!has_annotation(AnnotationScope::process, key))
        set_annotation(AnnotationScope::process, key, value);
    }
    reserve_address_space(soft_limit(RLIMIT_AS));
    HandlerScope::lend_storage();
    // Without it, a report takes what memory it can get then.
    reserve_memory();
  }
  return {};
}

int dump_signal() { return settings.load()->dump_signal; }

Status install_handler(const Settings& chosen) {
  while (!try_to_claim(installing_thread)) sleep_until(now() + 1);
  const Status status = install_alone(chosen);
  installing_thread = 0;
  return status;
}

void unblock_crash_signals() {
  // Through the C library, so that libunspool-crash.so knows of it.
  sigset_t mask{};
  pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  const auto blocked = load<SignalSet>(&mask);
  const SignalSet unblocked = blocks_everything(blocked) ? needed_set() : fault_set;
  if ((blocked & unblocked & set_of(SIGABRT)) != 0) has_unblocked_abort = true;
  std::memcpy(&mask, &unblocked, sizeof unblocked);
  pthread_sigmask(SIG_UNBLOCK, &mask, nullptr);
}

void report_incident(const Incident& incident) {
  const HandlerScope scope;
  report_once(*settings, incident);
}

bool is_spared(const siginfo_t& info) {
  return was_sent(info) && !is_from_this_process(info) && is_first_process();
}

void die_on_return(const siginfo_t& info, void* context) {
  // These are raised after their instruction, so the program would run on past its own trap.
  const bool is_trap = !was_sent(info) && (info.si_signo == SIGTRAP || info.si_signo == SIGSYS);
  if (is_trap && is_first_process()) sys::call(SYS_exit_group, 128 + info.si_signo);
  // A signal that has come during the report would not have come at all.
  set_mask_in(context, every_signal);
  if (!set_action(info.si_signo, {})) {
    // The kernel restores the default action itself for a fault that is blocked.
    if (is_trap || was_sent(info)) sys::call(SYS_exit_group, 128 + info.si_signo);
    return;
  }
  if (!may_return_from_handler()) {
    send_again(info);
    unblock(set_of(info.si_signo));
  }
  set_mask_in(context, ~set_of(info.si_signo));
  // A real fault is better than a copy: the kernel logs it, and emulators can pass it on. The timer
  // is for details that were forged.
  if (will_fault_again(info) && send_every(hold_until_death / 2, info.si_signo) >= 0) return;
  send_again(info);
}

}  // namespace unspool::crash
