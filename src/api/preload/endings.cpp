#include "api/preload/endings.hpp"

#include "api/preload/actions.hpp"
#include "api/preload/deliveries.hpp"
#include "api/preload/relay.hpp"
#include "api/preload/wrapper.hpp"
#include "crash/turns.hpp"

namespace unspool::preload {
namespace {

[[gnu::noinline]] void prepare_for_kill(int process, int signal) {
  if ((signal != SIGKILL && !crash::is_fatal(signal)) || outermost_delivery(nullptr) == nullptr ||
      (process != 0 && process != crash::this_process_id())) {
    return;
  }
  if (signal != SIGKILL && !is_posing(signal)) return;
  // Any thread may take the signal, and would be reported as the one that crashed.
  if (report_signal_being_handled() && signal != SIGKILL) crash::set_action(signal, {});
}

}  // namespace

void prepare_to_end() {
  report_signal_being_handled();
  crash::wait_while_dying();
}

UNSPOOL_WRAPPER(int, kill, (pid_t process, int signal)) {
  prepare_for_kill(process, signal);
  return next_kill.get()(process, signal);
}
UNSPOOL_FIND_EARLY(kill)

UNSPOOL_WRAPPER(int, raise, (int signal)) {
  if (signal == SIGKILL) prepare_to_end();
  return next_raise.get()(signal);
}
UNSPOOL_FIND_EARLY(raise)

UNSPOOL_WRAPPER(void, exit, (int status)) {
  prepare_to_end();
  next_exit.get()(status);
}
UNSPOOL_FIND_EARLY(exit)

UNSPOOL_WRAPPER(void, quick_exit, (int status), "GLIBC_2.24") {
  prepare_to_end();
  next_quick_exit.get()(status);
}
UNSPOOL_FIND_EARLY(quick_exit)

UNSPOOL_WRAPPER(void, _exit, (int status)) {
  prepare_to_end();
  next__exit.get()(status);
}
UNSPOOL_FIND_EARLY(_exit)
UNSPOOL_ALIAS(_exit, _Exit);

}  // namespace unspool::preload
