/* shapes deep: a fixed amount of work under 1,000 frames.
 * shapes shares: ten seconds of CPU time, of which three functions get 60, 30 and 10%. */
#include <string.h>
#include <time.h>

static volatile unsigned long sink;

__attribute__((always_inline)) static inline void compute(long steps) {
  unsigned long value = sink;
  for (long step = 0; step < steps; ++step) {
    value = value * value + 1;
    __asm__ volatile("" : "+r"(value));
  }
  sink = value;
}

enum { unit = 100000 };

__attribute__((noinline)) static void sixty(void) { compute(6L * unit); }
__attribute__((noinline)) static void thirty(void) { compute(3L * unit); }
__attribute__((noinline)) static void ten(void) { compute(unit); }

__attribute__((noinline)) static void descend(int depth) {
  volatile char room[64];
  room[0] = 1;
  depth > 1 ? descend(depth - 1) : compute(100L * unit);
  sink = room[0];
}

int main(int argc, char** argv) {
  if (argc > 1 && strcmp(argv[1], "deep") == 0) {
    for (int round = 0; round < 150; ++round) descend(1000);
    return 0;
  }
  while (clock() < 10 * CLOCKS_PER_SEC) sixty(), thirty(), ten();
  return 0;
}
