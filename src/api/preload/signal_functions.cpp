// The C library's functions that set a handler, and those with which a handler ends the process.

#include <unspool/common.h>

#include "api/next_function.hpp"
#include "api/preload/relay.hpp"
#include "crash/signals.hpp"

namespace unspool::preload {
namespace {

using PlainHandler = void (*)(int);
using NextSignal = api::NextFunction<PlainHandler(int, PlainHandler)>;

constinit NextSignal next_signal("signal");
constinit NextSignal next_sysv_signal("__sysv_signal");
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

[[gnu::constructor]] void start() {
  // A signal handler must not be the first to look these up.
  next_signal.get();
  next_sysv_signal.get();
  next_exit.get();
  next_immediate_exit.get();
  start_relay();
}

}  // namespace

// The C library's declarations differ between versions and modes, so ours have other names in C++.
UNSPOOL_API int set_action(int, const struct sigaction*, struct sigaction*) asm("sigaction");
UNSPOOL_API PlainHandler set_handler(int, PlainHandler) asm("signal");
UNSPOOL_API PlainHandler set_handler_once(int, PlainHandler) asm("__sysv_signal");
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
