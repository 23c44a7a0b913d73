/* unspool's implementation of the libunwind interface, release 1.8. Define UNW_LOCAL_ONLY before
 * including it if the program walks only its own stacks, and link with -lunwind; otherwise add
 * -lunwind-generic. */
#if defined(__x86_64__)
#include "libunwind-x86_64.h"
#elif defined(__aarch64__)
#include "libunwind-aarch64.h"
#else
#error "unspool supports x86-64 and AArch64"
#endif
