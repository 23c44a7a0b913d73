#pragma once

// Each of these defines `host`, `host_code_mask()` and `stack_pointer_before_call()`.
#if defined(__x86_64__)
#include "arch/x86_64/host.hpp"
#elif defined(__aarch64__)
#include "arch/aarch64/host.hpp"
#endif

namespace unspool::arch {

/// The state of a function's caller, as far as a fast walk needs it.
struct CallSite {
  Address pc;
  Address sp;
  Address fp;
};

/// The caller of the function that this is written in, which must not itself be inlined.
[[gnu::always_inline]] inline CallSite call_site() {
  // Asking for the frame's address makes the compiler save the caller's frame pointer there.
  return {to_address(__builtin_return_address(0)) & host_code_mask(), stack_pointer_before_call(),
          *static_cast<const Address*>(__builtin_frame_address(0))};
}

}  // namespace unspool::arch
