#include "crash/preload/endings.hpp"

#include "crash/preload/actions.hpp"
#include "crash/preload/children/children.hpp"
#include "crash/preload/deliveries.hpp"
#include "crash/preload/relay.hpp"
#include "crash/preload/wrapper.hpp"
#include "crash/reporting/report_once.hpp"

namespace unspool::preload {
namespace {

using crash::set_of;

/// Takes a target as `kill` does.
bool reaches_this_process(int target) {
  return target == 0 || target == crash::this_process_id() ||
         (target < -1 && -target == sys::direct_call(SYS_getpgid, 0));
}

bool ends_process(int signal) {
  constexpr crash::SignalSet harmless = set_of(SIGCHLD) | set_of(SIGCONT) | set_of(SIGSTOP) |
                                        set_of(SIGTSTP) | set_of(SIGTTIN) | set_of(SIGTTOU) |
                                        set_of(SIGURG) | set_of(SIGWINCH);
  if (crash::is_fatal(signal)) return is_posing(signal);
  return (set_of(signal) & harmless) == 0 && crash::action_of(signal).handler == nullptr;
}

/// The program's clean-up is yet to run, and may wait for signals. `error`, `errx` and the end of
/// `main` call `exit` past the wrapper.
[[gnu::destructor]] void before_clean_up() {
  report_signal_being_handled();
  crash::wait_while_dying();
}

}  // namespace

void prepare_to_end() {
  report_signal_before_end(0);
  crash::wait_while_dying();
}

void prepare_for_kill(int target, int signal) {
  if (signal <= 0 || signal > 64) return;
  if (outermost_delivery(nullptr) == nullptr) {
    if (has_child_died_of(signal) && reaches_this_process(target)) note_raise(signal);
    return;
  }
  // Any thread may take a fatal signal, and would be reported as the one that crashed.
  if (reaches_this_process(target) && ends_process(signal) && report_signal_before_end(signal) &&
      crash::is_fatal(signal)) {
    crash::set_action(signal, {});
  }
}

UNSPOOL_WRAPPER(int, kill, (pid_t target, int signal)) {
  prepare_for_kill(target, signal);
  return next_kill.get()(target, signal);
}

UNSPOOL_WRAPPER(int, killpg, (pid_t group, int signal)) {
  if (group >= 0) prepare_for_kill(-group, signal);
  return next_killpg.get()(group, signal);
}

UNSPOOL_WRAPPER(int, sigqueue, (pid_t process, int signal, sigval value)) {
  if (process > 0) prepare_for_kill(process, signal);
  return next_sigqueue.get()(process, signal, value);
}

UNSPOOL_WRAPPER(int, tgkill, (pid_t process, pid_t thread, int signal)) {
  UNSPOOL_REQUIRE(tgkill);
  if (process > 0) prepare_for_kill(process, signal);
  return next_tgkill.get()(process, thread, signal);
}

UNSPOOL_WRAPPER(int, raise, (int signal)) {
  // The crash handler sees a fatal one for itself, in this thread.
  if (!crash::is_fatal(signal) || has_child_died_of(signal)) prepare_for_kill(0, signal);
  return next_raise.get()(signal);
}

UNSPOOL_WRAPPER(void, exit, (int status)) {
  before_clean_up();
  next_exit.get()(status);
}

UNSPOOL_WRAPPER(void, quick_exit, (int status), "GLIBC_2.10", "GLIBC_2.24") {
  before_clean_up();
  next_quick_exit.get()(status);
}

UNSPOOL_WRAPPER(void, _exit, (int status)) {
  prepare_to_end();
  next__exit.get()(status);
}
UNSPOOL_ALIAS(_exit, _Exit);

}  // namespace unspool::preload
