/* Walks through a build of frame_kinds.c that has no unwind information. */
#include "check.h"
#include "frame_kinds.h"

static void check(const struct shadow_stack* shadow) {
  struct trace trace;
  CAPTURE(&trace);
  unspool_print(STDERR_FILENO, trace.addresses, trace.count, &trace.walk);
  CHECK(trace.walk.stop == UNSPOOL_STOP_END_OF_STACK && trace.walk.guessed == trace.count - 2);
  for (size_t index = 0; index < shadow->count; ++index) {
    CHECK(trace.addresses[2 + index] == shadow->addresses[shadow->count - 1 - index]);
  }
}

int main(void) { kinds_run(check); }
