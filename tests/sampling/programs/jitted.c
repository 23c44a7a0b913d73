/* For lli to compile at run time. */
#include <time.h>

static volatile unsigned long sink;

__attribute__((always_inline)) static inline void jitted_inlined(void) {
  for (int step = 0; step < 20000; ++step) sink = sink * 3 + 1;
}

__attribute__((noinline)) void jitted_inner(void) {
  volatile char room[100];
  room[0] = 0;
  jitted_inlined();
  sink = room[0];
}

int main(void) {
  for (const clock_t end = clock() + CLOCKS_PER_SEC / 2; clock() < end;) jitted_inner();
  return 0;
}
