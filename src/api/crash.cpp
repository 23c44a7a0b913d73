#include <unspool/crash.h>

#include "api/sized_struct.hpp"
#include "crash/alternate_stack.hpp"
#include "crash/handler.hpp"

using namespace unspool;

namespace {

std::string_view text_of(const char* text) { return text != nullptr ? text : ""; }

int errno_of(const Status& status) { return status ? 0 : status.error().code; }

}  // namespace

int unspool_install_crash_handler(const unspool_crash_options* options) {
  using Options = unspool_crash_options;
  const Result<Options> given = api::read_sized(
      options, &Options::report_dir, &Options::deadline_ms, &Options::dump_signal, &Options::values,
      &Options::save_stacks, &Options::output_path, &Options::output_callback,
      &Options::output_context, &Options::output_descriptor, &Options::full);
  if (!given) return given.error().code;
  if (!resolve::value_level_of(static_cast<uint64_t>(given->values))) return EINVAL;
  const crash::Settings chosen{.report_folder = text_of(given->report_dir),
                               .deadline = given->deadline_ms,
                               .dump_signal = given->dump_signal,
                               .values = static_cast<resolve::ValueLevel>(given->values),
                               .saves_stacks = given->save_stacks != 0,
                               .is_full = given->full != 0,
                               .outputs = {.path = text_of(given->output_path),
                                           .descriptor = given->output_descriptor,
                                           .callback = given->output_callback,
                                           .context = given->output_context}};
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
