// gcc's AddressSanitizer refuses to start behind another library, unless an option says otherwise.
// `unspool run` sets that in ASAN_OPTIONS, which a test harness may well replace.

#include "base/writer.hpp"
#include "crash/preload/wrapper.hpp"

namespace unspool::preload {

UNSPOOL_API const char* default_options() asm("__asan_default_options");

/// Called once, as the sanitizer starts.
const char* default_options() {
  static constinit char options[4096];
  StringWriter out(options);
  out.text("verify_asan_link_order=0:");
  if (auto* next = NextFunction<const char*()>("__asan_default_options").get()) out.text(next());
  return out.c_str();
}

}  // namespace unspool::preload
