#include <unspool/crash.h>

#include "api/sized_struct.hpp"
#include "crash/alternate_stack.hpp"
#include "crash/handler.hpp"

using namespace unspool;

namespace {

int errno_of(const Status& status) { return status ? 0 : status.error().code; }

}  // namespace

int unspool_install_crash_handler(const unspool_crash_options* options) {
  using Options = unspool_crash_options;
  const Result<Options> given =
      api::read_sized(options, &Options::report_dir, &Options::deadline_ms, &Options::dump_signal,
                      &Options::values, &Options::save_stacks);
  if (!given) return given.error().code;
  if (!resolve::value_level_of(static_cast<uint64_t>(given->values))) return EINVAL;
  const crash::Settings chosen{
      given->report_dir == nullptr ? "" : given->report_dir, given->deadline_ms, given->dump_signal,
      static_cast<resolve::ValueLevel>(given->values), given->save_stacks != 0};
  const int error = errno_of(crash::install_handler(chosen));
  return error != 0 ? error : unspool_prepare_thread();
}

int unspool_prepare_thread() {
  crash::unblock_crash_signals();
  return errno_of(crash::provide_alternate_stack());
}

void unspool_report_crash(const void* siginfo, const void* ucontext) {
  if (siginfo == nullptr || ucontext == nullptr) return;
  crash::report_incident({static_cast<const siginfo_t*>(siginfo), ucontext, false});
}
