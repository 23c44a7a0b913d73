/* For lli to compile at run time. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static volatile int after;
static int* volatile nowhere;

__attribute__((noinline)) void stop_here(void) {
  if (getenv("WAIT") == NULL) *nowhere = 1;
  puts("ready");
  fflush(NULL);
  after = pause();
}

__attribute__((always_inline)) static inline void inlined(void) {
  stop_here();
  after = 1;
}

__attribute__((noinline)) void inner(void) {
  volatile char room[100];
  room[0] = 0;
  inlined();
  after = room[0];
}

__attribute__((noinline)) void outer(void) {
  after = 2;
  inner();
}

__attribute__((noinline)) void case_jit(void) {
  outer();
  after = 3;
}

int main(void) {
  case_jit();
  return after;
}
