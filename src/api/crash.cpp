#include <unspool/crash.h>

#include <cstring>

#include "api/sized_struct.hpp"
#include "crash/alternate_stack.hpp"
#include "crash/handler.hpp"
#include "crash/signals.hpp"

using namespace unspool;

namespace {

int errno_of(const Status& status) { return status ? 0 : status.error().code; }

}  // namespace

int unspool_install_crash_handler(const unspool_crash_options* options) {
  using Options = unspool_crash_options;
  const Result<Options> given =
      api::read_sized(options, &Options::report_dir, &Options::deadline_ms, &Options::dump_signal);
  if (!given) return given.error().code;
  const crash::Settings chosen{given->report_dir == nullptr ? "" : given->report_dir,
                               given->deadline_ms, given->dump_signal};
  const int error = errno_of(crash::install_handler(chosen));
  return error != 0 ? error : unspool_prepare_thread();
}

int unspool_prepare_thread() {
  // Through the C library, so that libunspool-crash.so knows of it.
  sigset_t mask{};
  pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  // A thread that blocks SIGABRT but not SIGSEGV has chosen it, and may mean to wait for it.
  const crash::SignalSet unblocked =
      sigismember(&mask, SIGSEGV) == 1 ? crash::needed_set() : crash::fault_set;
  mask = {};
  std::memcpy(&mask, &unblocked, sizeof unblocked);
  pthread_sigmask(SIG_UNBLOCK, &mask, nullptr);
  return errno_of(crash::provide_alternate_stack());
}

void unspool_report_crash(const void* siginfo, const void* ucontext) {
  if (siginfo == nullptr || ucontext == nullptr) return;
  crash::report_incident({static_cast<const siginfo_t*>(siginfo), ucontext, false});
}
