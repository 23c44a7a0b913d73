#include <unistd.h>

#include "arch/signal_frame.hpp"
#include "base/environment.hpp"
#include "crash/handler.hpp"
#include "crash/preload/actions.hpp"
#include "crash/preload/children/programs.hpp"
#include "crash/preload/sampling/timers.hpp"
#include "crash/preload/sandbox.hpp"
#include "crash/preload/threads.hpp"
#include "crash/preload/wrapper.hpp"
#include "crash/reporting/error_file.hpp"

namespace unspool::preload {
namespace {

std::atomic<bool> has_started;
bool has_valgrind;

/// Runs before the C library's constructor, and before any sanitizer has set itself up. So it calls
/// little that one of those could have wrapped. Only glibc passes the arguments.
[[gnu::constructor(102)]] void on_load(int /*count*/, char** /*arguments*/, char** environment) {
  if (environ == nullptr && &find_version != nullptr) environ = environment;
  start();
}

}  // namespace

/// What the linker makes the engine call for `dl_iterate_phdr`. It asks as it is loaded, only to
/// make repeated walks faster, and a sanitizer's wrapper for that function would crash so early.
int list_no_modules() asm("__wrap_dl_iterate_phdr");
int list_no_modules() { return 0; }

void start() {
  if (has_started.load(std::memory_order_relaxed) || has_started.exchange(true)) return;
  const auto first = reinterpret_cast<Address>(arch::first_signal_entry);
  crash::relay_handlers = {first, first + arch::signal_entry_count * arch::signal_entry_size};
  const char* preloads = find_variable("LD_PRELOAD");
  has_valgrind =
      preloads != nullptr && std::string_view(preloads).find("vgpreload") != std::string_view::npos;
  inherit_sandbox();
  // Nothing is chosen, so nothing can be refused.
  static_cast<void>(crash::prepare_reports({}));
  crash::approve_error_file();
  pose_as_default_actions();
  let_dump_signal_in();
  start_sampling();
  adopt_this_thread();
}

bool is_under_valgrind() { return has_valgrind; }

}  // namespace unspool::preload
