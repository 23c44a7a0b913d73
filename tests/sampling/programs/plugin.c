/* NAME is the function that does the work. */
#include "spin.h"

SPINNER(NAME)

void work(void) {
  NAME(120);
  sink = 0;
}

#ifdef EARLY
__attribute__((constructor)) static void before_main(void) { work(); }
#endif
