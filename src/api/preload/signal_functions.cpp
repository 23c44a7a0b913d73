// The C library's functions that set a handler or a mask, and those with which a handler ends the
// process.

#include <unspool/common.h>

#include "api/next_function.hpp"
#include "api/preload/relay.hpp"
#include "crash/signals.hpp"

namespace unspool::preload {
namespace {

using PlainHandler = void (*)(int);
using NextSignal = api::NextFunction<PlainHandler(int, PlainHandler)>;
using NextMask = api::NextFunction<int(int, const sigset_t*, sigset_t*)>;

constinit NextMask next_thread_mask("pthread_sigmask");
constinit NextMask next_process_mask("sigprocmask");
constinit NextSignal next_signal("signal");
constinit NextSignal next_sysv_signal("__sysv_signal");
constinit api::NextFunction<int(pid_t, int)> next_kill("kill");
constinit api::NextFunction<void(int)> next_exit("exit");
constinit api::NextFunction<void(int)> next_immediate_exit("_exit");

PlainHandler exchange_handler(NextSignal& next, int signal, PlainHandler handler, unsigned flags) {
  if (!crash::is_fatal(signal) || handler == SIG_ERR) return next.get()(signal, handler);
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(flags);
  struct sigaction former{};
  return exchange_action(signal, &action, &former) == 0 ? former.sa_handler : SIG_ERR;
}

/// A thread that blocks everything, as workers often do, would die of a fault with no report. Only
/// `sigfillset` puts SIGKILL in a mask, so signals that were named one by one are still blocked.
int exchange_mask(NextMask& next, int how, const sigset_t* mask, sigset_t* former) {
  if (mask == nullptr || how == SIG_UNBLOCK || sigismember(mask, SIGKILL) != 1) {
    return next.get()(how, mask, former);
  }
  sigset_t without_faults = *mask;
  for (const int signal : crash::fault_signals) sigdelset(&without_faults, signal);
  return next.get()(how, &without_faults, former);
}

[[gnu::constructor]] void start() {
  // A signal handler must not be the first to look these up.
  next_thread_mask.get();
  next_process_mask.get();
  next_signal.get();
  next_sysv_signal.get();
  next_kill.get();
  next_exit.get();
  next_immediate_exit.get();
  start_relay();
}

}  // namespace

// The C library's declarations differ between versions and modes, so ours have other names in C++.
UNSPOOL_API int set_action(int, const struct sigaction*, struct sigaction*) asm("sigaction");
UNSPOOL_API PlainHandler set_handler(int, PlainHandler) asm("signal");
UNSPOOL_API PlainHandler set_handler_once(int, PlainHandler) asm("__sysv_signal");
UNSPOOL_API int set_thread_mask(int, const sigset_t*, sigset_t*) asm("pthread_sigmask");
UNSPOOL_API int set_process_mask(int, const sigset_t*, sigset_t*) asm("sigprocmask");
UNSPOOL_API int send_signal(pid_t, int) asm("kill");
UNSPOOL_API void end_process(int) asm("exit");
UNSPOOL_API void end_process_at_once(int) asm("_exit");

int set_action(int signal, const struct sigaction* action, struct sigaction* former) {
  return exchange_action(signal, action, former);
}

PlainHandler set_handler(int signal, PlainHandler handler) {
  return exchange_handler(next_signal, signal, handler, SA_RESTART);
}

PlainHandler set_handler_once(int signal, PlainHandler handler) {
  return exchange_handler(next_sysv_signal, signal, handler, SA_RESETHAND | SA_NODEFER);
}

int set_thread_mask(int how, const sigset_t* mask, sigset_t* former) {
  return exchange_mask(next_thread_mask, how, mask, former);
}

int set_process_mask(int how, const sigset_t* mask, sigset_t* former) {
  return exchange_mask(next_process_mask, how, mask, former);
}

int send_signal(pid_t process, int signal) {
  prepare_for_kill(process, signal);
  return next_kill.get()(process, signal);
}

void end_process(int status) {
  report_signal_being_handled();
  next_exit.get()(status);
}

void end_process_at_once(int status) {
  report_signal_being_handled();
  next_immediate_exit.get()(status);
}

[[gnu::alias("signal")]] UNSPOOL_API PlainHandler bsd_alias(int, PlainHandler) asm("bsd_signal");
[[gnu::alias("__sysv_signal")]] UNSPOOL_API PlainHandler
sysv_alias(int, PlainHandler) asm("sysv_signal");
[[gnu::alias("_exit")]] UNSPOOL_API void exit_alias(int) asm("_Exit");

}  // namespace unspool::preload
